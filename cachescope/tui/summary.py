"""The sums that the screen shows. They take a pass over every request, so they are made off the UI thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.selection import value_of
from cachescope.engine.totals import Totals
from cachescope.report import outline
from cachescope.report.groups import grouping
from cachescope.report.notes import notes
from cachescope.report.spending import Spending

_LATEST, _LOOK_BACK = 12, 2000
_LARGE_GROUP = 200


class Summary:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.totals = analysis.totals
        self.findings: list[Finding] = analysis.findings + analysis.warnings
        self.title = outline.title(analysis) if analysis.requests else ""
        self.notes = dict(notes(analysis)) if analysis.requests else {}
        self.spending = Spending(analysis)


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
