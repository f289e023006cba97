"""What a log spent over time, in bars."""

from dataclasses import dataclass, field

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.model.display import duration, plural, usd
from cachescope.report.cards import period

_BARS = 96
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


@dataclass
class Bar:
    name: str
    requests: int = 0
    total: float = 0.0
    lost: dict[str, float] = field(default_factory=dict)
    """The part of the total that was lost, by kind of cause."""


@dataclass(frozen=True)
class Spending:
    """In dollars, or in input tokens where nothing has a price."""

    priced: bool
    step: str
    bars: list[Bar]

    def amount(self, value: float) -> str:
        return usd(value) if self.priced else plural(round(value), "token")


def spending(analysis: Analysis) -> Spending | None:
    """Along the clock, or in the order of the log where a request has no time. None if there is nothing to draw."""
    priced = bool(analysis.totals.cost_usd)
    requests = [verdict for verdict in analysis.requests if (verdict.bill if priced else verdict.usage)]
    if len(requests) < 2:
        return None
    times = [time for verdict in requests if (time := verdict.exchange.started_at) is not None]
    timed = len(times) == len(requests) and times[0] != times[-1]
    places = times if timed else [verdict.number - 1.0 for verdict in requests]
    least = (places[-1] - places[0]) / _BARS
    step = next((step for step in _STEPS if step >= least), None) or _STEPS[-1] * (int(least) // _STEPS[-1] + 1)
    first = int(places[0] // step)
    starts = [index * step for index in range(first, int(places[-1] // step) + 1)]
    bars = [Bar((timed and period(start, start)) or f"request {start + 1:,}") for start in starts]
    for verdict, place in zip(requests, places, strict=True):
        _add(bars[int(place // step) - first], verdict, priced)
    return Spending(priced, duration(step) if timed else plural(step, "request"), bars)


def _add(bar: Bar, verdict: Verdict, priced: bool) -> None:
    bar.requests += 1
    bar.total += (verdict.cost_usd or 0.0) if priced else verdict.usage.input if verdict.usage else 0
    if verdict.fault and verdict.evidence != "predicted":
        lost = (verdict.wasted_usd or 0.0) if priced else verdict.lost_tokens
        bar.lost[verdict.fault.kind] = bar.lost.get(verdict.fault.kind, 0.0) + lost
