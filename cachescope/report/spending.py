"""What a log spent over time, in bars."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.model.display import duration, plural, usd
from cachescope.report.cards import KIND_NAMES, period

_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


@dataclass(frozen=True)
class Bar:
    start: float
    requests: range
    total: float
    lost: dict[str, float]
    """The part of the total that was lost, by kind of cause."""


class Spending:
    """Dollars over time. Tokens stand in where nothing has a price, and the order of calls where one has no time.

    It keeps running sums, so a bar costs the same however many requests it holds.
    """

    def __init__(self, analysis: Analysis) -> None:
        self.requests, self.priced = (requests := analysis.requests), bool(analysis.totals.cost_usd)
        times = [time for verdict in requests if (time := verdict.digest.exchange.started_at) is not None]
        self.timed = len(times) == len(requests) > 1 and times[-1] > times[0]
        self.places: Sequence[float] = times if self.timed else range(len(requests))
        self._spent = list(accumulate(map(self._total, requests), initial=0.0))
        self._lost = {
            kind: list(accumulate((self._loss(verdict, kind) for verdict in requests), initial=0.0))
            for kind in KIND_NAMES
            if any(finding.kind == kind for finding in analysis.findings)
        }

    def __bool__(self) -> bool:
        """Whether there is anything to draw."""
        return len(self.requests) > 1 and self._spent[-1] > 0

    def equal_bars(self, count: int) -> list[Bar]:
        first, span = self.places[0], self.places[-1] - self.places[0]
        return self._bars([first + span * index / count for index in range(count)])

    def round_bars(self, most: int) -> tuple[str, list[Bar]]:
        """Bars of a round length, and that length in words."""
        first, last = self.places[0], self.places[-1]
        least = (last - first) / most
        step = next((step for step in _STEPS if step >= least), None) or _STEPS[-1] * (int(least) // _STEPS[-1] + 1)
        starts = range(int(first // step) * step, int(last) + 1, step)
        return duration(step) if self.timed else plural(step, "request"), self._bars(starts)

    def name(self, bar: Bar) -> str:
        return (self.timed and period(bar.start, bar.start)) or f"request {bar.start + 1:,}"

    def amount(self, value: float) -> str:
        return usd(value) if self.priced else plural(round(value), "token")

    def _bars(self, starts: Sequence[float]) -> list[Bar]:
        edges = pairwise([*(bisect_left(self.places, start) for start in starts), len(self.places)])
        return [
            Bar(
                start,
                range(low, high),
                self._spent[high] - self._spent[low],
                {kind: sums[high] - sums[low] for kind, sums in self._lost.items() if sums[high] > sums[low]},
            )
            for start, (low, high) in zip(starts, edges, strict=True)
        ]

    def _total(self, verdict: Verdict) -> float:
        if self.priced:
            return verdict.bill.usd if verdict.bill else 0.0
        return verdict.usage.input if verdict.usage else 0

    def _loss(self, verdict: Verdict, kind: str) -> float:
        if not verdict.faults or verdict.faults[0].kind != kind or verdict.evidence == "predicted":
            return 0.0
        return (verdict.wasted_usd or 0.0) if self.priced else verdict.lost_tokens
