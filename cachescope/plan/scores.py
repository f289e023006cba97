"""The figures that a check or a comparison turns on. Unlike the totals, they use predictions where usage is absent."""

from collections.abc import Sequence

from msgspec import Struct

from cachescope.diagnosis.findings import Finding
from cachescope.engine.analysis import Analysis


class Scores(Struct, frozen=True):
    requests: int
    """Those that did not fail."""
    tokens: int
    """Of input, over the requests whose reads are known or predicted."""
    read: int
    cost_per_request: float | None
    """Over the requests that have a price. A prediction has no output."""
    prompt_cost_per_request: float | None
    tokens_per_request: float | None
    predicted: int
    """Requests with no usage to go by."""
    unpriced: int

    @property
    def hit_rate(self) -> float | None:
        return self.read / self.tokens if self.tokens else None


def scores(analysis: Analysis) -> Scores:
    verdicts = [verdict for verdict in analysis.requests if not verdict.failed]
    tokens = read = counted = priced = predicted = 0
    usd = output_usd = 0.0
    for verdict in verdicts:
        usage = verdict.predicted if verdict.evidence == "predicted" else verdict.usage
        predicted += verdict.evidence == "predicted"
        if usage and usage.cache_known:
            tokens, read, counted = tokens + usage.input, read + usage.cache_read, counted + 1
        if verdict.bill:
            priced, usd = priced + 1, usd + verdict.bill.usd
            output_usd += (
                min(verdict.usage.output * verdict.bill.rates.output / 1e6, verdict.bill.usd) if verdict.usage else 0
            )
        elif usage and verdict.rates:
            priced, usd = priced + 1, usd + verdict.rates.cost(usage)
    return Scores(
        len(verdicts),
        tokens,
        read,
        usd / priced if priced else None,
        (usd - output_usd) / priced if priced else None,
        tokens / counted if counted else None,
        predicted,
        len(verdicts) - priced,
    )


def waste(findings: Sequence[Finding]) -> float | None:
    """Observed and predicted. None if some loss has no price."""
    losses = [verdict.wasted_usd for finding in findings for verdict in finding.requests if verdict.lost_tokens]
    known = [loss for loss in losses if loss is not None]
    return sum(known, 0.0) if len(known) == len(losses) else None
