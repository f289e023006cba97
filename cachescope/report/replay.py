"""Trials and their changes, as lines of text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import PurePath

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.body import Json
from cachescope.model.display import usd, visible
from cachescope.replay.bench import Bench
from cachescope.replay.changes import Hunk, changes
from cachescope.replay.trial import Trial, input_cost, result_of
from cachescope.report import data
from cachescope.report.palette import PRINTED, Palette
from cachescope.report.tables import UNKNOWN
from cachescope.report.terminal import pairs

_SIGNS = {"hit": "✓", "miss": "✗", "failed": "!", "unknown": "?"}


@dataclass(frozen=True)
class Row:
    """A pair with its usage: the logged one, a trial or the draft."""

    name: str
    label: str
    baseline: Verdict | None
    request: Verdict
    trial: Trial | None = None

    @classmethod
    def logged(cls, verdict: Verdict) -> "Row":
        return cls("log", verdict.fault.summary if verdict.fault else "Nothing was lost", verdict.baseline, verdict)

    @classmethod
    def of(cls, name: str, trial: Trial) -> "Row":
        return cls(name, trial.label, trial.shown.baseline, trial.request, trial)

    @property
    def title(self) -> str:
        return f"trial {self.name}" if self.name.isdecimal() else f"the {self.name}"

    def outcome(self, colours: Palette) -> Text:
        trial = self.trial
        result = trial.result if trial else result_of(self.request)
        results = [run.result for run in trial.runs] if trial else []
        count = f" {results.count(result)}/{len(results)}" if len(results) > 1 else ""
        standing = trial.standing if trial else "simulated" if self.request.exchange.simulated else "logged"
        colour = {"hit": colours.read, "unknown": colours.muted}.get(result, colours.divergent)
        emphasis = "bold" if standing == "confirmed" else colours.muted
        return Text.assemble((f"{_SIGNS[result]} {result}{count} ", f"bold {colour}"), (standing, emphasis))


def counts(verdict: Verdict | None, colours: Palette) -> list[Text]:
    """Read, written and uncached tokens, and what they cost."""
    usage = verdict.usage if verdict else None
    if not (verdict and usage and usage.cache_known):
        return [Text(UNKNOWN, colours.muted) for _ in range(4)]
    figures = {"read": usage.cache_read, "written": usage.cache_write, "uncached": usage.uncached}
    cost = input_cost(verdict)
    cells = [Text(f"{count:,}", colours.of(name) if count else colours.muted) for name, count in figures.items()]
    return [*cells, Text(UNKNOWN, colours.muted) if cost is None else Text(usd(cost), "bold")]


def diff_lines(hunks: Sequence[Hunk], colours: Palette) -> Iterator[Text]:
    for hunk in hunks:
        yield Text.assemble((visible(hunk.path), "bold"), (f"  {hunk.where}", colours.muted))
        for sign, lines, colour in (("-", hunk.removed, colours.divergent), ("+", hunk.added, colours.read)):
            yield from (Text(f"{sign} {visible(line)}", colour, no_wrap=True, overflow="ellipsis") for line in lines)


def title(verdict: Verdict) -> str:
    place = verdict.exchange
    against = f" against line {verdict.baseline.exchange.line}" if verdict.baseline else ""
    if verdict.baseline and verdict.baseline.exchange.source != place.source:
        against += f" of {PurePath(verdict.baseline.exchange.source).name}"
    return visible(f"{PurePath(place.source).name}:{place.line}{against}")


def conclusion(trial: Trial, logged: Verdict) -> str:
    """What a trial shows, in a sentence that claims no more than that."""
    request, usage = trial.request, trial.request.usage
    source = "The sandbox predicts" if trial.simulated else f"{trial.host} confirms"
    if trial.error:
        return f"{'The provider would reject this' if trial.simulated else 'The call failed'}: {trial.error}."
    if usage is None or trial.result == "unknown":
        return f"{trial.host} reported no cache counts, so nothing is confirmed."
    read = f"{usage.cache_read:,} of {usage.input:,} tokens read"
    if len(trial.runs) > 1:
        read = f"at best {read}, and {trial.hits} of {len(trial.runs)} runs hit"
    if trial.result == "hit":
        if logged.fault and not trial.draft.steps and trial.hits == len(trial.runs):
            return f"{source} a hit with no change ({read}), so the logged miss does not recur here."
        return f"{source} a hit: {read}."
    if not request.fault:
        return f"{source} no hit: {read}."
    same = "the logged miss" if request.cause == logged.cause and not trial.draft.steps else "a miss"
    return f"{source} {same}: {read}. {request.fault.summary}."


def printed(bench: Bench, advice: str | None) -> Iterator[RenderableType]:
    verdict, trials = bench.verdict, bench.trials
    yield Text.assemble((f"Replay of {title(verdict)}", "bold"), (f"  {visible(verdict.digest.route.named)}", "dim"))
    if any(trial.simulated for trial in trials):
        yield Text("Simulated by the sandbox. Only a real server (--live) confirms a result.", "dim")
    yield from ("", _table([Row.logged(verdict), *(Row.of(str(n), trial) for n, trial in enumerate(trials, 1))]))
    for number, trial in enumerate(trials, 1):
        said = Text.assemble((visible(trial.label), "bold"), "\n", visible(conclusion(trial, verdict)))
        yield from ("", pairs([(str(number), said)], 5))
        if hunks := changes(bench.logged, trial.draft):
            yield from ("", pairs((("", line) for line in diff_lines(hunks, PRINTED)), 5))
    notes = dict.fromkeys([*filter(None, [advice]), *(note for trial in trials for note in trial.notes)])
    if notes:
        yield from ("", pairs(("· ", Text(visible(note))) for note in notes))


def _table(rows: list[Row]) -> Table:
    figures = (Column(name, justify="right", no_wrap=True) for name in ("read", "write", "uncached", "input cost"))
    table = Table("", "", *figures, "", box=None, header_style="dim", pad_edge=False)
    for row in rows:
        if row.baseline:
            table.add_row(Text(row.name, "bold"), Text("baseline", "dim"), *counts(row.baseline, PRINTED))
        name = Text("" if row.baseline else row.name, "bold")
        table.add_row(name, "request", *counts(row.request, PRINTED), row.outcome(PRINTED))
    return table


def as_json(bench: Bench, advice: str | None, error: str | None) -> Json:
    verdict = bench.verdict
    return {
        "schema": data.SCHEMA,
        "logged": {"baseline": verdict.baseline and data.request(verdict.baseline), "request": data.request(verdict)},
        "trials": [
            {
                "steps": trial.draft.steps,
                "result": trial.result,
                "standing": trial.standing,
                "simulated": trial.simulated,
                "host": trial.host,
                "hits": trial.hits,
                "runs": [
                    {"result": run.result, "baseline": data.request(run.baseline), "request": data.request(run.request)}
                    for run in trial.runs
                ],
                "changes": [asdict(hunk) for hunk in changes(bench.logged, trial.draft)],
                "notes": trial.notes,
            }
            for trial in bench.trials
        ],
        "advice": advice,
        "error": error,
    }
