"""What the engine concludes about one request."""

from typing import Literal

from msgspec import Struct

from cachescope.diagnosis.causes import KINDS, WARNING_KINDS, CauseKind
from cachescope.model.digest import Digest
from cachescope.model.exchange import Exchange
from cachescope.model.prompt import Breakpoint
from cachescope.model.usage import Usage
from cachescope.pricing.prices import Bill
from cachescope.pricing.rates import Rates
from cachescope.tokens.ruler import Anchors, Ruler

Evidence = Literal["observed", "predicted", "inferred"]
Fate = Literal["read", "written", "missed", "too short", "unused"]


class Divergence(Struct, gc=False):
    """A difference between a request and its baseline."""

    path: str
    offset: int
    """In characters, within the block's text."""
    token: int
    """An estimate, unless the difference begins at a point that usage measured."""
    before: str
    after: str
    """The two excerpts begin at the same point, `lead` characters ahead of the difference."""
    lead: int
    index: int
    """The block in the request. One past the last where the request has lost the end of its baseline."""
    baseline_index: int


class Fault(Struct, gc=False):
    """One reason for a miss. The sentences may quote the log, so they need `visible` before they are shown."""

    cause: str
    summary: str
    """A headline that is the same for every request with this fault. It quotes no prompt text."""
    detail: str
    """The evidence in this request. It may quote prompt text."""
    fix: str
    path: str | None = None
    divergence: Divergence | None = None
    token: int | None = None
    """Where the fault breaks the prefix, if it is at some point in it."""

    @property
    def kind(self) -> CauseKind:
        return KINDS.get(self.cause) or WARNING_KINDS[self.cause]


class Verdict(Struct, eq=False):
    digest: Digest
    number: int
    """The 1-based place in start order."""
    conversation: int
    evidence: Evidence
    usage: Usage | None
    """As reported."""
    predicted: Usage | None = None
    """From the cache rules, earlier requests and this prompt alone. None where the log has no prompt."""
    bill: Bill | None = None
    """None where the price or the usage is unknown."""
    rates: Rates | None = None
    anchors: Anchors = ()
    read_position: int = 0
    read_from: Digest | None = None
    """The request that wrote what this one read."""
    lifetime: int | None = None
    """How long what this request cached will last."""
    baseline: "Verdict | None" = None
    divergence: Divergence | None = None
    faults: tuple[Fault, ...] = ()
    """The cause first, then any that would still miss once it is mended."""
    shared_end: int = 0
    """How many of this request's blocks it could have read. Set only where there is a fault."""
    baseline_end: int = 0
    """The same point in the baseline."""
    shared_chars: int = 0
    """Characters that the next block still begins alike, where that is many."""
    lost_tokens: int = 0
    wasted_usd: float | None = 0.0

    @property
    def exchange(self) -> Exchange:
        return self.digest.exchange

    @property
    def fault(self) -> Fault | None:
        return self.faults[0] if self.faults else None

    @property
    def cause(self) -> str | None:
        return self.faults[0].cause if self.faults else None

    @property
    def cost_usd(self) -> float | None:
        return self.bill.usd if self.bill else None

    @property
    def expected_cache_read(self) -> int | None:
        return self.predicted.cache_read if self.predicted else None

    @property
    def failed(self) -> bool:
        return self.digest.outcome.error is not None

    @property
    def first_byte_seconds(self) -> float | None:
        started, first = self.exchange.started_at, self.exchange.first_byte_at
        return None if started is None or first is None else first - started

    @property
    def gap(self) -> float | None:
        """Seconds since the baseline began."""
        return self.seconds_since(self.baseline) if self.baseline else None

    def seconds_since(self, other: "Verdict") -> float | None:
        now, then = self.exchange.started_at, other.exchange.started_at
        return None if now is None or then is None else now - then

    def ruler(self) -> Ruler:
        return Ruler.of(self.digest, self.anchors)

    def fate(self, point: Breakpoint) -> Fate:
        """What became of the prefix that a breakpoint closes. `missed` is a write that should have been a read."""
        usage = self.usage if self.evidence == "observed" else self.predicted
        if self.failed or usage is None:
            return "unused"
        if point.position <= self.read_position:
            return "read"
        last = point.position == self.digest.prompt.breakpoints[-1].position
        if not (last and usage.cache_write) and self.ruler().at(point.position) < self.digest.route.rules.minimum:
            return "too short"
        earlier = [other.position for other in self.digest.prompt.breakpoints if other.position < point.position]
        if self.lost_tokens and max([self.read_position, *earlier]) < self.shared_end:
            return "missed"
        return "written" if usage.cache_write else "unused"
