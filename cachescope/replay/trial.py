"""A draft that was sent, and what the engine makes of the answers."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex
from typing import Literal

from msgspec.structs import replace

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records, nothing_read
from cachescope.logs import native, writer
from cachescope.model.body import encode
from cachescope.model.usage import NOISE
from cachescope.replay.draft import SIDES, Draft, ReplayError
from cachescope.sandbox.provider import Sandbox

Result = Literal["hit", "miss", "failed", "unknown"]

_LATENCY = 1.0
_SALT = os.urandom(16)


@dataclass(frozen=True, eq=False)
class Run:
    """The pair, sent once."""

    lines: tuple[bytes, ...]
    baseline: Verdict
    request: Verdict

    @classmethod
    def of(cls, calls: Sequence[writer.Call], config: Config) -> "Run":
        lines, source = log_lines(calls), "simulated" if calls[-1].simulated else "live"
        analysis = analyze_records([native.record(line, source, n) for n, line in enumerate(lines, 1)], config)
        if len(analysis.requests) != 2:
            raise ReplayError(f"The answers cannot be read: {nothing_read(analysis)}")
        return cls(lines, *sorted(analysis.requests, key=lambda verdict: verdict.exchange.line))

    @property
    def result(self) -> Result:
        return "failed" if self.error else result_of(self.request)

    @property
    def error(self) -> str | None:
        return self.baseline.digest.outcome.error or self.request.digest.outcome.error


@dataclass(frozen=True, eq=False)
class Trial:
    draft: Draft
    runs: tuple[Run, ...]
    host: str | None = None
    """None for the sandbox in process."""
    notes: tuple[str, ...] = ()

    @property
    def shown(self) -> Run:
        """The run that stands for the trial: the one that read most."""
        return max(self.runs, key=lambda run: run.request.usage.cache_read if run.request.usage else -1)

    @property
    def request(self) -> Verdict:
        return self.shown.request

    @property
    def result(self) -> Result:
        return self.shown.result

    @property
    def hits(self) -> int:
        return sum(run.result == "hit" for run in self.runs)

    @property
    def simulated(self) -> bool:
        return self.request.exchange.simulated

    @property
    def standing(self) -> Literal["predicted", "confirmed", "unconfirmed"]:
        """Only a real server's own counts confirm anything."""
        return "predicted" if self.simulated else "confirmed" if self.result in ("hit", "miss") else "unconfirmed"

    @property
    def error(self) -> str | None:
        return self.shown.error

    @property
    def label(self) -> str:
        return "; ".join(self.draft.steps) or "As logged"


def result_of(request: Verdict) -> Result:
    usage = request.usage
    if request.failed:
        return "failed"
    if usage is None or not usage.cache_known:
        return "unknown"
    # A server reads the first few tokens of its chat template from any earlier call.
    return "hit" if usage.cache_read > NOISE and not request.faults else "miss"


def input_cost(verdict: Verdict) -> float | None:
    """Output is left out, since a trial caps it."""
    usage, rates = verdict.usage, verdict.rates
    return rates.cost(replace(usage, output=0)) if usage and rates else None


def log_lines(calls: Sequence[writer.Call]) -> tuple[bytes, ...]:
    """The tag keeps one run apart from the others when a saved log is read."""
    name = token_hex(4)
    tagged = (replace(call, tags={"trial": name, "side": side}) for call, side in zip(calls, SIDES, strict=False))
    return tuple(writer.line(call, _SALT) for call in tagged)


def simulate(draft: Draft, config: Config) -> Trial:
    """Sends the pair to a sandbox of its own, where waiting takes no time."""
    gap = 2 * _LATENCY if draft.gap is None else max(draft.gap, 0.001)  # or the two could pass for one call
    start = time.time() - gap - _LATENCY
    sandbox, calls = Sandbox(config, clock=lambda: start, latency=_LATENCY), []
    for request in draft.pair:
        now, reply = sandbox.now(), sandbox.call(request.url, request.data, request.headers)
        call = writer.Call(url=request.url, body=request.data, headers=request.headers, simulated=True)
        call.status, call.response_body = reply.status, encode(reply.body)
        call.started_at, call.first_byte_at, call.ended_at = now, now + _LATENCY, now + _LATENCY
        calls.append(call)
        sandbox.skip(gap)
    return Trial(draft, (Run.of(calls, config),), notes=draft.notes)
