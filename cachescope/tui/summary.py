"""The sums that the screen shows. They take a pass over every request, so they are made off the UI thread."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.selection import value_of
from cachescope.engine.totals import Totals
from cachescope.report import outline
from cachescope.report.groups import grouping
from cachescope.report.notes import notes

_LATEST, _LOOK_BACK = 12, 2000
_LARGE_GROUP = 200


class Spending:
    """Dollars over time. Tokens stand in where nothing has a price, and the order of calls where one has no time."""

    def __init__(self, requests: Sequence[Verdict], priced: bool) -> None:
        self.requests, self.priced = requests, priced
        times = [time for verdict in requests if (time := verdict.digest.exchange.started_at) is not None]
        self.timed = len(times) == len(requests) and len(times) > 1 and times[-1] > times[0]
        self.places: Sequence[float] = times if self.timed else range(len(requests))
        if priced:
            spent = [verdict.bill.usd if verdict.bill else 0.0 for verdict in requests]
            lost = [(verdict.wasted_usd or 0.0) if verdict.bill else 0.0 for verdict in requests]
        else:
            spent = [verdict.usage.input if verdict.usage else 0 for verdict in requests]
            lost = [verdict.lost_tokens if verdict.usage else 0 for verdict in requests]
        self._spent, self._lost = list(accumulate(spent, initial=0.0)), list(accumulate(lost, initial=0.0))

    def buckets(self, count: int) -> list[range]:
        """The requests in each of `count` equal periods."""
        first, span = self.places[0], self.places[-1] - self.places[0]
        starts = [bisect_left(self.places, first + span * step / count) for step in range(count)]
        return list(map(range, starts, [*starts[1:], len(self.places)]))

    def amounts(self, bucket: range) -> tuple[float, float]:
        """What was spent, and how much of that was wasted."""
        return self._spent[bucket.stop] - self._spent[bucket.start], self._lost[bucket.stop] - self._lost[bucket.start]


class Summary:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.totals = analysis.totals
        self.findings: list[Finding] = analysis.findings + analysis.warnings
        self.title = outline.title(analysis) if analysis.requests else ""
        self.notes = dict(notes(analysis)) if analysis.requests else {}
        self.spending = Spending(analysis.requests, self.totals.cost_usd is not None)


@dataclass
class Group:
    value: str | None
    requests: list[Verdict]
    whole: Analysis

    @cached_property
    def totals(self) -> Totals:
        return Analysis(self.requests, whole=self.whole).totals


def groups(analysis: Analysis, key: str) -> list[Group]:
    """Small groups are summed as they are drawn, since there may be 100,000 of them."""
    found = [Group(value_of(requests[0], key), requests, analysis) for requests in grouping(analysis, key).ranked]
    for group in found:
        if len(group.requests) > _LARGE_GROUP or group is found[0]:
            _ = group.totals
    return found


def expires_at(verdict: Verdict) -> float | None:
    started = verdict.exchange.started_at
    return started + verdict.lifetime if started and verdict.lifetime and not verdict.failed else None


def latest_calls(requests: Sequence[Verdict]) -> list[Verdict]:
    """The newest call of each recent conversation that has a known expiry, newest first."""
    newest: dict[int, Verdict] = {}
    for verdict in reversed(requests[-_LOOK_BACK:]):
        if expires_at(verdict) and len(newest) < _LATEST:
            newest.setdefault(verdict.conversation, verdict)
    return list(newest.values())
