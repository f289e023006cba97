"""Judged requests, made ready to be sent through the model of the cache again."""

from collections.abc import Iterable
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.digest import Digest
from cachescope.model.prompt import Breakpoint, Prompt, common_prefix, size_of
from cachescope.model.rules import Route
from cachescope.model.usage import Usage
from cachescope.plan.sizes import Sizes
from cachescope.plan.sketch import sketch
from cachescope.pricing.rates import Rates

FREE = Rates(0.0, 0.0, 0.0, 0.0)


class Call(Struct, eq=False, gc=False):
    verdict: Verdict
    request: Digest
    """Its blocks are sized in tokens, not characters."""
    tokens: int
    """The whole prompt, with the few tokens that follow its last block."""
    rates: Rates
    other_usd: float = 0.0
    """What no marker can change: output, searches, storage and hidden rounds."""
    parent: "Call | None" = None
    """The earlier call that this one builds on."""
    common: int = 0
    """How many blocks the two begin alike."""
    within: int = 0
    """Tokens that their next blocks still begin alike."""
    reusable: tuple[int, int] = (0, 0)
    """For a miss: where the content that it should have read ends, in the parent and in this call."""
    warm: int = 0
    """Tokens that it read although no call in the log wrote them. A simulation takes them to be cached too."""

    @property
    def prompt(self) -> Prompt:
        return self.request.prompt

    def marked(self, points: tuple[Breakpoint, ...]) -> "Call":
        request = self.request
        if points == request.prompt.breakpoints:
            return self
        return replace(self, request=replace(request, prompt=replace(request.prompt, breakpoints=points)))

    def own_ttl(self, position: int) -> int:
        """The lifetime that the call's markers give to a position, or would if the last one were moved there."""
        points = self.request.prompt.breakpoints
        covering = next((point for point in points if point.position >= position), points[-1] if points else None)
        return covering.ttl if covering else self.request.lifetime or 0


def prepare(verdicts: Iterable[Verdict]) -> list[Call]:
    """The requests that have a price, in start order."""
    verdicts = [verdict for verdict in verdicts if verdict.bill or (verdict.rates and not verdict.failed)]
    sizes = Sizes(verdicts)
    calls: dict[Digest, Call] = {}
    for verdict in verdicts:
        digest = verdict.digest
        call = _priced(verdict, replace(digest, route=_in_tokens(digest.route)))
        call.parent = calls.get(verdict.baseline.digest) if verdict.baseline else None
        if verdict.failed:
            call.request.prompt = Prompt()
        elif digest.prompt.blocks:
            call.request.prompt = replace(digest.prompt, blocks=sizes.blocks(verdict))
            call.tokens = call.tokens or size_of(call.prompt.blocks)
            _relate(call, calls.get(verdict.read_from) if verdict.read_from else None)
        elif call.tokens and verdict.usage:
            earlier = call.parent.prompt if call.parent else Prompt()
            call.request.prompt, call.common, call.reusable = sketch(verdict, verdict.usage, earlier)
        calls[digest] = call
    return list(calls.values())


def measured(verdict: Verdict) -> Usage | None:
    """The part of the reported usage that measures the prompt."""
    outcome = verdict.digest.outcome
    if len(outcome.rounds) > 1:
        return outcome.rounds[0].usage
    if outcome.summed and verdict.predicted:
        return verdict.predicted
    return verdict.usage


def _priced(verdict: Verdict, request: Digest) -> Call:
    usage, bill, rates = measured(verdict), verdict.bill, verdict.rates
    if not bill:
        return Call(verdict, request, 0, rates or FREE)
    if not (usage and rates and request.outcome.billed) or verdict.failed:
        return Call(verdict, request, 0, FREE, bill.usd)
    rest = max(usage.prompt - usage.cache_read - usage.cache_write, 0)
    prompt_usd = rates.cost(replace(usage, uncached=rest, output=0))
    explained = verdict.read_from if verdict.digest.prompt.blocks else verdict.baseline and not verdict.faults
    return Call(verdict, request, usage.prompt, rates, bill.usd - prompt_usd, warm=0 if explained else usage.cache_read)


def _relate(call: Call, writer: Call | None) -> None:
    verdict, keys = call.verdict, call.prompt.keys
    if call.parent:
        call.common = common_prefix(call.parent.prompt.keys, keys)
    if writer and not verdict.faults and verdict.read_position > call.common:
        call.parent, call.common = writer, common_prefix(writer.prompt.keys, keys)
    found = verdict.divergence
    if found and found.index == call.common < len(keys):
        call.within = (
            call.prompt.blocks[found.index].size * found.offset // verdict.digest.prompt.blocks[found.index].size
        )
    call.reusable = verdict.baseline_end, verdict.shared_end


@cache
def _in_tokens(route: Route) -> Route:
    return replace(route, rules=replace(route.rules, chars_per_token=1.0))
