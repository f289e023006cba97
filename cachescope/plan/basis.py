"""How far a log, and the simulation of it, can be trusted."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from msgspec import Struct

from cachescope.engine.analysis import Analysis
from cachescope.model.display import duration, plural, ttl_name
from cachescope.model.usage import NOISE, Usage
from cachescope.plan.calls import Call, measured
from cachescope.plan.simulation import Cost, billed, price

DAY = 86_400
FEWEST_CALLS = 10
_LARGEST_ERROR = 0.25


class Basis(Struct, frozen=True):
    calls: int
    skipped: int
    """Lines and files that could not be read."""
    unpriced: int
    """Requests that are in no figure."""
    unanswered: int
    """Calls with no usage. Their sizes are estimates, and their output is in no figure."""
    span: float | None
    """Seconds from the first call to the last. None unless every call has a time."""
    longest_pause: float
    billed: Cost | None
    """Of the calls that have usage."""
    simulated: Cost | None
    """Of the same calls."""
    partial: bool
    warm_start: bool
    """Some calls read what was cached before the log began."""
    provider_missed: bool
    provider_read_more: bool
    sandboxed: bool
    """The usage was itself simulated, so a match proves little."""

    @property
    def error(self) -> float | None:
        """How far the simulation is from the bill, as a share of what the prompts cost. Output is left out of it."""
        if not (self.billed and self.simulated and self.billed.prompt_usd):
            return None
        return self.simulated.prompt_usd / self.billed.prompt_usd - 1

    def doubt(self, seconds: int) -> str | None:
        """Why the log says too little about a period of this length, if it does."""
        if self.span is None:
            return "the log has calls with no time"
        if self.span < seconds:
            return f"the log covers {duration(self.span)}, less than {'a day' if seconds == DAY else ttl_name(seconds)}"
        if self.calls < FEWEST_CALLS:
            return f"the log has only {plural(self.calls, 'call')}"
        if seconds == DAY and self.longest_pause > max(self.span / 2, DAY):
            return f"the log has a gap of {duration(self.longest_pause)}"
        if self.partial:
            return "the log looks partial: calls that it does not hold are warming the cache"
        if abs(self.error or 0) > _LARGEST_ERROR:
            return "the simulation is too far from the bill"
        return None

    def monthly(self, usd: float) -> float | None:
        """An amount over the log, scaled to 30 days."""
        if self.span is None or self.doubt(DAY):
            return None
        # The span leaves out the pause after the last call, which for a daily rhythm is a whole night.
        return usd * 30 / min((self.span + self.longest_pause) / DAY, ceil(self.span / DAY))


def basis(analysis: Analysis, calls: Sequence[Call], simulated: Sequence[Usage]) -> Basis:
    times = [call.request.exchange.started_at for call in calls]
    known = [time for time in times if time is not None]
    pairs = [(call, usage) for call, usage in zip(calls, simulated, strict=True) if call.verdict.bill]
    paid = [call for call, _ in pairs]
    real = [(call, usage, reported) for call, usage in pairs if (reported := measured(call.verdict))]
    return Basis(
        calls=len(calls),
        skipped=len((analysis.whole or analysis).skipped),
        unpriced=sum([not (verdict.bill or verdict.rates or verdict.failed) for verdict in analysis.requests]),
        unanswered=len(calls) - len(paid),
        span=max(known) - min(known) if len(known) == len(times) else None,
        longest_pause=max([later - earlier for earlier, later in pairwise(known)], default=0.0),
        billed=billed(paid) if paid else None,
        simulated=price(paid, [usage for _, usage in pairs]) if paid else None,
        partial=analysis.totals.looks_partial,
        warm_start=any(call.warm > NOISE for call in calls),
        provider_missed=any(usage.cache_read > reported.cache_read + NOISE for _, usage, reported in real),
        provider_read_more=any(reported.cache_read > usage.cache_read + NOISE for _, usage, reported in real),
        sandboxed=analysis.totals.simulated,
    )
