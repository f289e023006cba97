"""The places at which a marker could pay, in one body of traffic."""

from collections import Counter
from collections.abc import Sequence

from cachescope.apis.markers import markable
from cachescope.diagnosis.baseline import last_turn
from cachescope.model.prompt import size_of
from cachescope.plan.calls import Call
from cachescope.plan.policy import NEWEST, Spot

_SYSTEM_BLOCKS = 8


def useful_spots(calls: Sequence[Call]) -> list[Spot]:
    """In prompt order."""
    blocks = min(max(len(call.prompt.system) for call in calls), _SYSTEM_BLOCKS)
    fixed = [Spot("tools"), *(Spot("system", count) for count in range(1, blocks)), Spot("system"), *_shared(calls)]
    fixed = _distinct([spot for spot in fixed if _markable(spot, calls)], calls)
    spots = fixed
    for spot in _moving(calls):
        # A long lifetime may not follow a short one, so the places have to come in the same order in every call.
        in_order = not (spots and spot != NEWEST and any(_precedes(spot, spots[-1], call) for call in calls))
        if in_order and _markable(spot, calls):
            spots = [*spots, spot]
    return spots


def example(spot: Spot, calls: Sequence[Call]) -> Call | None:
    """A call that had this place as it was sent."""
    return next((call for call in reversed(calls) if spot.position(call.verdict.digest.prompt)), None)


def _precedes(spot: Spot, other: Spot, call: Call) -> bool:
    return 0 < spot.position(call.prompt) < other.position(call.prompt)


def _shared(calls: Sequence[Call]) -> list[Spot]:
    """Where calls most often part ways after a common opening, such as examples or a document."""
    depths = Counter(
        call.common - call.prompt.head
        for call in calls
        if call.parent
        and call.common > call.prompt.head
        and (call.verdict.conversation != call.parent.verdict.conversation or call.common == last_turn(call.prompt))
        and call.common < len(call.parent.prompt.blocks)
    )
    return [Spot("shared", depth) for depth in sorted(depth for depth, _ in depths.most_common(2))]


def _moving(calls: Sequence[Call]) -> list[Spot]:
    """Places that follow a growing history."""
    dropped: Counter[int] = Counter()
    far = False
    for call in calls:
        parent, prompt = call.parent, call.prompt
        if parent and call.common > prompt.head and call.common >= last_turn(parent.prompt):
            dropped[len(parent.prompt.blocks) - call.common] += 1
            far = far or len(prompt.blocks) - call.common >= call.request.route.rules.lookback
    if calls[0].request.route.rules.implicit:  # an explicit marker reads only at its own position, so it cannot move
        return [NEWEST]
    short_of_end = [Spot("newest", count) for count, _ in dropped.most_common(2) if count][:1]
    return [Spot("previous")] * far + short_of_end + [NEWEST]


def _distinct(spots: list[Spot], calls: Sequence[Call]) -> list[Spot]:
    """Leaves out a place whose prefix never repeats, and one whose prefix always runs on unchanged to the next."""
    kept: list[Spot] = []
    later: tuple[int, int] | None = None
    for spot in reversed(spots):
        prefixes = [
            hash((call.request.partitions[_tier(spot)], call.prompt.keys[:position]))
            for call in calls
            if (position := spot.position(call.prompt))
        ]
        counts = len(prefixes), len(set(prefixes))
        if counts[0] > counts[1] and counts != later and _long_enough(spot, calls):
            kept.insert(0, spot)
            later = counts
    return kept


def _tier(spot: Spot) -> int:
    return {"tools": 0, "system": 1}.get(spot.kind, 2)


def _long_enough(spot: Spot, calls: Sequence[Call]) -> bool:
    minimum = calls[0].request.route.rules.minimum
    return any(size_of(call.prompt.blocks[: spot.position(call.prompt)]) >= minimum for call in calls)


def _markable(spot: Spot, calls: Sequence[Call]) -> bool:
    sample = example(spot, calls)
    if sample is None:
        return False
    request = sample.verdict.digest
    if request.route.rules.implicit and spot == NEWEST:
        return True
    index = spot.position(request.prompt) - 1
    return markable(request, index) and not (
        request.route.rules.implicit and request.prompt.blocks[index].role == "tool"
    )
