"""Everything that the engine found in a set of logs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from cachescope.diagnosis.findings import Finding, findings
from cachescope.diagnosis.lint import warnings
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.texts import RecentParts
from cachescope.engine.totals import Totals, later_reads, totals
from cachescope.model.digest import Digest
from cachescope.model.exchange import Skipped

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Analysis:
    """It never changes, so it can be handed to another thread. Sums are worked out when first asked for."""

    requests: Sequence[Verdict]
    """In start order."""
    skipped: Sequence[Skipped] = ()
    duplicates: int = 0
    """Calls that were captured twice and count once."""
    whole: "Analysis | None" = None
    """The analysis that this one is a selection from."""

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.requests)

    @cached_property
    def warnings(self) -> list[Finding]:
        """What requests show by themselves, with no loss seen. This may read the log again."""
        if self.whole is None:
            seen = {finding.cause for finding in self.findings}
            return [found for found in warnings(self.requests, RecentParts().part) if found.cause not in seen]
        chosen = set(self.requests)
        kept = ((found, [each for each in found.requests if each in chosen]) for found in self.whole.warnings)
        return [replace(found, requests=requests) for found, requests in kept if requests]

    @cached_property
    def totals(self) -> Totals:
        return totals(self.requests, self._reads)

    @cached_property
    def _reads(self) -> dict[Digest, int]:
        return self.whole._reads if self.whole else later_reads(self.requests)

    def select(self, wanted: Callable[[Verdict], bool]) -> "Analysis":
        """Some of the requests, with the verdicts that they got among all the others."""
        return replace(self, requests=list(filter(wanted, self.requests)), whole=self)

    def by(self, key: Callable[[Verdict], K]) -> dict[K, "Analysis"]:
        """The requests in groups, in order of first appearance."""
        groups: dict[K, list[Verdict]] = {}
        for verdict in self.requests:
            groups.setdefault(key(verdict), []).append(verdict)
        return {name: Analysis(group, whole=self) for name, group in groups.items()}
