"""Requests grouped by a key, dearest first."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.selection import FIELDS, value_of

STANDARD = ("conversation", "model", "cause")


@dataclass(frozen=True)
class Grouping:
    """Sums cost time, and a log may hold 100,000 conversations, so nothing is summed until it is shown."""

    analysis: Analysis
    key: str
    ranked: list[list[Verdict]]

    def top(self, limit: int | None) -> list[tuple[str | None, Analysis]]:
        return [(value_of(each[0], self.key), self._part(each)) for each in self.ranked[:limit]]

    def rest(self, limit: int) -> Analysis:
        return self._part([verdict for requests in self.ranked[limit:] for verdict in requests])

    def _part(self, requests: list[Verdict]) -> Analysis:
        whole = self.analysis
        return whole if len(requests) == len(whole.requests) else Analysis(requests, whole=whole)


def grouping(analysis: Analysis, key: str) -> Grouping:
    """Causes are ranked by what they wasted, and leave out the requests that have none."""
    value = FIELDS.get(key) or partial(value_of, key=key)
    groups: defaultdict[object, list[Verdict]] = defaultdict(list)
    for verdict in analysis.requests:
        groups[value(verdict)].append(verdict)
    if key == "cause":
        groups.pop(None, None)
    ranked = list(groups.values())
    groups.clear()  # sorting 100,000 groups is the peak of a report's memory
    ranked.sort(key=_waste if key == "cause" else _spend, reverse=True)
    return Grouping(analysis, key, ranked)


def _spend(requests: list[Verdict]) -> tuple[float, int]:
    usd, tokens = 0.0, 0
    for verdict in requests:
        if verdict.bill:
            usd += verdict.bill.usd
        elif verdict.usage:
            tokens += verdict.usage.input
    return usd, tokens


def _waste(requests: list[Verdict]) -> tuple[float, int]:
    return sum(verdict.wasted_usd or 0.0 for verdict in requests), sum(verdict.lost_tokens for verdict in requests)
