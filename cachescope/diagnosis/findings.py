"""Misses grouped by cause and place, so that fifty-eight misses from one clock are one finding."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from cachescope.diagnosis.causes import CauseKind
from cachescope.diagnosis.verdict import Evidence, Fault, Verdict

_KIND_ORDER = ("defect", "trade-off", "provider")


@dataclass(eq=False)
class Finding:
    fault: Fault
    """As the dearest request shows it."""
    example: Verdict
    """That request."""
    requests: list[Verdict] = field(default_factory=list)
    """Those with this as their cause, in start order."""
    hidden: list[Verdict] = field(default_factory=list)
    """Those in which it lies behind another cause. Their loss is charged to that one."""
    lost_tokens: int = 0
    wasted_usd: float | None = None
    """None where no request in it has a known price."""

    @property
    def cause(self) -> str:
        return self.fault.cause

    @property
    def kind(self) -> CauseKind:
        return self.fault.kind

    @property
    def path(self) -> str | None:
        return self.fault.path

    @property
    def summary(self) -> str:
        return self.fault.summary

    @property
    def fix(self) -> str:
        return self.fault.fix

    @property
    def count(self) -> int:
        return len(self.requests)

    @property
    def evidence(self) -> Evidence:
        return self.example.evidence

    @property
    def cost_usd(self) -> float | None:
        """What its requests cost in all."""
        costs = [verdict.bill.usd for verdict in self.requests if verdict.bill]
        return sum(costs) if costs else None

    @property
    def callers(self) -> list[str]:
        """The lines of code that made its requests, where the log knows, the commonest first."""
        counts = Counter(verdict.exchange.caller for verdict in self.requests + self.hidden)
        return [caller for caller, _ in counts.most_common() if caller]

    @property
    def first_seen(self) -> float | None:
        return min(self._times(), default=None)

    @property
    def last_seen(self) -> float | None:
        return max(self._times(), default=None)

    def _times(self) -> list[float]:
        return [time for verdict in self.requests + self.hidden if (time := verdict.exchange.started_at) is not None]


def findings(verdicts: Iterable[Verdict]) -> list[Finding]:
    """Dearest first, and by lost tokens where there is no price."""
    groups: dict[tuple[str, str | None, bool], Finding] = {}
    for verdict in verdicts:
        for rank, fault in enumerate(verdict.faults):
            key = (fault.summary, _place(verdict, fault), verdict.evidence == "predicted")
            finding = groups.get(key) or groups.setdefault(key, Finding(fault, verdict))
            if rank:
                finding.hidden.append(verdict)
                continue
            if not finding.requests or _weight(verdict) > _weight(finding.example):
                finding.fault, finding.example = fault, verdict
            finding.requests.append(verdict)
            finding.lost_tokens += verdict.lost_tokens
            if verdict.wasted_usd is not None:
                finding.wasted_usd = (finding.wasted_usd or 0.0) + verdict.wasted_usd
    return sorted(groups.values(), key=lambda f: (-(f.wasted_usd or 0), -f.lost_tokens, _KIND_ORDER.index(f.kind)))


def _weight(verdict: Verdict) -> tuple[float, int]:
    return verdict.wasted_usd or 0.0, verdict.lost_tokens


def _place(verdict: Verdict, fault: Fault) -> str | None:
    """One fault strikes a different message as the history grows, and a different tool as the order changes."""
    found = fault.divergence
    if found and fault.cause != "tools-reordered" and found.index < verdict.digest.prompt.head:
        return re.sub(r"\]\..*", "]", found.path) if fault.cause != "tools-changed" else None
    return None
