"""Sums over any set of verdicts. What is unknown stays unknown."""

from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.digest import Digest
from cachescope.model.usage import NOISE, Usage


class Totals(Struct, frozen=True):
    requests: int
    failed: int
    usage: Usage
    hit_rate: float | None
    cost_usd: float | None
    uncached_cost_usd: float | None
    unpriced_requests: int
    """Calls that have usage but no known price. They are in no sum of dollars."""
    lost_tokens: int
    wasted_usd: dict[str, float | None]
    """By kind of cause, from usage. None where all of a kind's losses are unpriced."""
    predicted_waste_usd: float | None
    """Over calls with no usage to check against. It is no part of `wasted_usd`."""
    unread_write_tokens: int
    """Written, and read by no later call in the log."""
    unread_write_usd: float | None
    """The premium paid for those over plain input."""
    first_byte_hit: float | None
    """Median seconds, over calls that read at least half of their prompt."""
    first_byte_miss: float | None
    looks_partial: bool
    """Reads often exceed predictions, so calls that the log does not hold are warming the cache."""
    simulated: bool

    @property
    def avoidable_usd(self) -> float | None:
        return self.wasted_usd["defect"] if self.cost_usd is not None else None

    @property
    def all_wasted_usd(self) -> float | None:
        return None if self.cost_usd is None else sum(amount or 0.0 for amount in self.wasted_usd.values())

    @property
    def saved_usd(self) -> float | None:
        """Against no caching. Negative where caching cost more than it saved."""
        return (
            None if self.cost_usd is None or self.uncached_cost_usd is None else self.uncached_cost_usd - self.cost_usd
        )


def later_reads(verdicts: Sequence[Verdict]) -> dict[Digest, int]:
    """For each request that wrote, the longest prefix of it that a later one read."""
    longest: dict[Digest, int] = {}
    for verdict in verdicts:
        if verdict.read_from and verdict.usage:
            longest[verdict.read_from] = max(longest.get(verdict.read_from, 0), verdict.usage.cache_read)
    return longest


def totals(verdicts: Sequence[Verdict], reads: dict[Digest, int]) -> Totals:
    usages = [verdict.usage for verdict in verdicts if verdict.usage]
    counted = [usage for usage in usages if usage.cache_known]
    usage = Usage(
        sum([usage.uncached for usage in usages]),
        sum([usage.cache_read for usage in usages]),
        sum([usage.cache_write for usage in usages]),
        sum([usage.output for usage in usages]),
        cache_known=bool(counted) or not usages,
    )
    counted_input = sum([usage.uncached for usage in counted]) + usage.cache_read + usage.cache_write
    bills = [verdict.bill for verdict in verdicts if verdict.bill]
    missed = [verdict for verdict in verdicts if verdict.faults]
    seen = [verdict for verdict in missed if verdict.evidence != "predicted"]
    unread = [(verdict, tokens) for verdict in verdicts if (tokens := _unread(verdict, reads))]
    premiums = [_premium(verdict, tokens) for verdict, tokens in unread]
    return Totals(
        requests=len(verdicts),
        failed=sum([verdict.digest.outcome.error is not None for verdict in verdicts]),
        usage=usage,
        hit_rate=usage.cache_read / counted_input if counted_input else None,
        cost_usd=sum([bill.usd for bill in bills]) if bills else None,
        uncached_cost_usd=sum([bill.uncached_usd for bill in bills]) if bills else None,
        unpriced_requests=sum([1 for verdict in verdicts if verdict.usage and not verdict.bill]),
        lost_tokens=sum([verdict.lost_tokens for verdict in seen]),
        wasted_usd={
            kind: _known_sum([verdict.wasted_usd for verdict in seen if verdict.faults[0].kind == kind])
            for kind in ("defect", "trade-off", "provider")
        },
        predicted_waste_usd=_known_sum([verdict.wasted_usd for verdict in missed if verdict.evidence == "predicted"]),
        unread_write_tokens=sum([tokens for _, tokens in unread]),
        unread_write_usd=_known_sum(premiums),
        first_byte_hit=_median_first_byte(verdicts, hit=True),
        first_byte_miss=_median_first_byte(verdicts, hit=False),
        looks_partial=_looks_partial(verdicts),
        simulated=any(verdict.digest.exchange.simulated for verdict in verdicts),
    )


def _known_sum(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, 0.0) if known or not amounts else None


def _unread(verdict: Verdict, reads: dict[Digest, int]) -> int:
    usage = verdict.usage
    if not (usage and usage.cache_write):
        return 0
    return min(max(usage.cache_read + usage.cache_write - reads.get(verdict.digest, 0), 0), usage.cache_write)


def _premium(verdict: Verdict, tokens: int) -> float | None:
    rates, usage = verdict.rates, verdict.usage
    if not (rates and usage):
        return None
    return tokens * (rates.write_rate(usage.writes[-1][0] if usage.writes else 0) - rates.input) / 1e6


def _median_first_byte(verdicts: Sequence[Verdict], *, hit: bool) -> float | None:
    waits = [
        exchange.first_byte_at - exchange.started_at
        for verdict in verdicts
        if (exchange := verdict.digest.exchange).first_byte_at is not None
        and exchange.started_at is not None
        and (usage := verdict.usage)
        and usage.cache_known
        and (usage.cache_read > usage.uncached + usage.cache_write) == hit
    ]
    return median(waits) if waits else None


def _looks_partial(verdicts: Sequence[Verdict]) -> bool:
    """A warm start, cached output and an estimate that was off are all normal, so they do not count."""
    compared = unforeseen = 0
    for verdict in verdicts:
        usage, predicted = verdict.usage, verdict.predicted
        if usage and predicted and usage.cache_read and not verdict.digest.outcome.summed:
            compared += 1
            before = verdict.baseline.usage if verdict.baseline else None
            foreseen = predicted.cache_read * 1.25
            if before and verdict.digest.route.rules.best_effort:
                foreseen = max(foreseen, before.prompt + before.output)
            elif before and predicted.cache_read == before.cache_read + before.cache_write:
                foreseen = predicted.cache_read  # measured, not estimated
            unforeseen += usage.cache_read > foreseen + 2 * NOISE
    return unforeseen >= 3 and unforeseen > compared / 5
