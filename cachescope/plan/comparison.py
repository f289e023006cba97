"""What a change did, from a log made before it and one made after."""

from typing import Literal

from msgspec import Struct

from cachescope.diagnosis.findings import Finding
from cachescope.engine.analysis import Analysis
from cachescope.model.exchange import LogError
from cachescope.plan.scores import Scores, scores, waste

Status = Literal["new", "remains", "gone"]
_ORDER: tuple[Status, ...] = ("new", "remains", "gone")


class Side(Struct, frozen=True):
    analysis: Analysis
    scores: Scores
    avoidable_per_request: float | None


class Share(Struct, frozen=True):
    """How much of one log a fault takes."""

    requests: int
    lost_tokens: int
    wasted_usd: float | None


class Change(Struct, frozen=True):
    finding: Finding
    """As the later log shows it, if it does."""
    before: Share | None
    after: Share | None

    @property
    def status(self) -> Status:
        return "gone" if self.after is None else "new" if self.before is None else "remains"


class Comparison(Struct, frozen=True):
    before: Side
    after: Side
    changes: list[Change]
    """New ones first."""


def compare(before: Analysis, after: Analysis) -> Comparison:
    """Raises LogError if either has no request to go by."""
    old, new = _by_summary(before), _by_summary(after)
    changes = [Change(found[0], _share(old.get(name)), _share(new.get(name))) for name, found in (old | new).items()]
    changes.sort(key=lambda change: _ORDER.index(change.status))
    return Comparison(_side(before, "earlier"), _side(after, "later"), changes)


def _side(analysis: Analysis, name: str) -> Side:
    sums = scores(analysis)
    if not sums.requests:
        raise LogError(f"The {name} log has no request to compare: none was selected, or all of them failed.")
    wasted = waste([finding for finding in analysis.findings if finding.kind == "defect"])
    return Side(analysis, sums, None if wasted is None or sums.cost_per_request is None else wasted / sums.requests)


def _by_summary(analysis: Analysis) -> dict[str, list[Finding]]:
    """Not by path: a fault that has moved to another block has not been mended."""
    groups: dict[str, list[Finding]] = {}
    for finding in analysis.findings:
        groups.setdefault(finding.summary, []).append(finding)
    return groups


def _share(findings: list[Finding] | None) -> Share | None:
    if findings is None:
        return None
    requests = {verdict for finding in findings for verdict in finding.requests + finding.hidden}
    return Share(len(requests), sum(finding.lost_tokens for finding in findings), waste(findings))
