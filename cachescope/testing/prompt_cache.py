"""The sandbox with a record of what was sent to it."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console

from cachescope.diagnosis.divergence import first_divergence
from cachescope.engine.analysis import Analysis
from cachescope.engine.config import Config, load_config
from cachescope.engine.texts import RecentParts
from cachescope.engine.timeline import analyze_records
from cachescope.logs import native, writer
from cachescope.model.body import Json, encode
from cachescope.model.display import plural, visible
from cachescope.plan.budget import Budget, check, load_budget
from cachescope.report.check import print_check
from cachescope.report.quoting import quotes
from cachescope.sandbox.provider import Reply, Sandbox
from cachescope.sandbox.server import serving

# Prompts in tests are often too short to cache, or to lose much. At this density every character matters.
_MAGNIFIED = {"chars_per_token": 0.001}


class _Recorder(Sandbox):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.calls: list[tuple[writer.Call, Reply]] = []

    def call(self, url: str, body: Json | bytes, headers: Mapping[str, str] | None = None) -> Reply:
        started, reply = self.now(), super().call(url, body, headers)
        if reply.usage:
            data = body if isinstance(body, bytes) else encode(body)
            call = writer.Call(url=url, body=data, headers=dict(headers or {}), started_at=started, simulated=True)
            self.calls.append((replace(call, status=reply.status), reply))
        return reply


class PromptCache:
    def __init__(self, url: str, sandbox: _Recorder, config: Config, budget: Budget) -> None:
        self.url = url
        """For a client that takes its base URL from no variable. OpenAI's clients want `/v1` after it."""
        self.examined = False
        """The test has looked at the calls itself, so they are not checked again when it ends."""
        self._sandbox, self._config, self._budget = sandbox, config, budget
        self._salt = secrets.token_bytes(16)

    @classmethod
    @contextmanager
    def serve(cls, project: Path) -> Iterator["PromptCache"]:
        """With the budget in the project's pyproject.toml."""
        config = load_config()
        sandbox = _Recorder(config)
        with serving(sandbox) as url:
            yield cls(url, sandbox, config, load_budget(project))

    def skip(self, seconds: float) -> None:
        """Moves the sandbox's clock on, as if the app had been idle."""
        self._sandbox.skip(seconds)

    def analysis(self) -> Analysis:
        """The calls so far, with their simulated usage."""
        self.examined = True
        return self._analyze(self._config, {})

    def save(self, path: str | Path) -> None:
        """Writes the calls so far as a log that cachescope can open."""
        log = writer.LogWriter(path)
        for line in self._lines({}):
            log.write(line)

    def assert_stable(
        self, *, strict: bool | None = None, ignore: Iterable[str] = (), min_hit_rate: float | None = None
    ) -> None:
        """Fails on what `cachescope check` would, and also where a prompt that is too short to cache changes."""
        __tracebackhide__ = True
        self.examined = True
        given = {"strict": strict, "min_hit_rate": min_hit_rate}
        budget = replace(self._budget, **{name: value for name, value in given.items() if value is not None})
        if problem := self.instability(replace(budget, ignore=(*budget.ignore, *ignore))):
            raise AssertionError(problem)

    def instability(self, budget: Budget | None = None) -> str | None:
        """What is wrong with the calls so far, if anything."""
        # An allowance in dollars is meant for a whole log, and would cover anything that one test can waste.
        budget = replace(budget or replace(self._budget, min_hit_rate=None), max_waste=None)
        analysis = self._analyze(self._config, {})
        if len(analysis.requests) < 2:
            return (
                f"The sandbox answered {plural(len(analysis.requests), 'call')}, and it takes two to compare prefixes. "
                "A client has to be made inside the test, or be given prompt_cache.url."
            )
        result = check(analysis, budget)
        if not result.passed:
            console = Console(file=(printed := StringIO()), width=100, color_system=None)
            print_check(result, analysis, console)
            return f"The prompt cache is missed.\n\n{printed.getvalue()}"
        config = replace(self._config, rules=[*self._config.rules, _MAGNIFIED])
        return _changed_text(self._analyze(config, {"usage": None, "usageMetadata": None}), budget)

    def _analyze(self, config: Config, overlay: Json) -> Analysis:
        lines = enumerate(self._lines(overlay), 1)
        return analyze_records((native.record(line, "call", number) for number, line in lines), config)

    def _lines(self, overlay: Json) -> Iterator[bytes]:
        for call, reply in list(self._sandbox.calls):
            yield writer.line(replace(call, response_body=encode(reply.body | overlay)), self._salt)


def _changed_text(analysis: Analysis, budget: Budget) -> str | None:
    changed = next((each for each in analysis.findings if budget.counts(each) and each.fault.divergence), None)
    if changed:
        found, headline, advice = changed.fault.divergence, changed.summary, f"\nFix     {visible(changed.fix)}"
    elif any(verdict.baseline for verdict in analysis.requests):
        return None
    else:
        old, new = analysis.requests[-2:]
        found = first_divergence(old.digest, new.digest, new.ruler(), RecentParts().part)
        found = found if found and found.index < new.digest.prompt.head else None
        headline, advice = "No two calls begin alike", ""
    if found is None:
        return None
    before, after = ("".join(quote) for quote in quotes(found))
    return f"{visible(headline)}.\nBefore  {before}\nAfter   {after}\nWhere   {visible(found.path)}{advice}"
