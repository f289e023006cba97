"""Where markers go, in terms that a programmer can write down."""

from typing import Literal

from msgspec import Struct

from cachescope.diagnosis.baseline import last_turn
from cachescope.engine.layout import breakpoints
from cachescope.model.digest import Digest, Options
from cachescope.model.display import ttl_name
from cachescope.model.prompt import Breakpoint, Prompt
from cachescope.plan.calls import Call


class Spot(Struct, frozen=True):
    """A place that means the same in every call."""

    kind: Literal["tools", "system", "shared", "previous", "newest"]
    count: int = 0
    """`system`: which block, from 1, or 0 for the last. `shared`: blocks into the history. `newest`: blocks short of
    the end."""

    def position(self, prompt: Prompt) -> int:
        """0 where the prompt has no such place."""
        match self.kind:
            case "tools":
                return prompt.tools.stop if prompt.tools else 0
            case "system" if self.count:
                return prompt.system.start + self.count if self.count <= len(prompt.system) else 0
            case "system":
                return prompt.system.stop if prompt.system else 0
            case "shared":
                return prompt.head + self.count if self.count <= len(prompt.history) else 0
            case "newest":
                return len(prompt.blocks) - self.count if self.count < len(prompt.history) else 0
        position = last_turn(prompt)
        while position > prompt.head and prompt.blocks[position - 1].role == "assistant":
            position -= 1
        return position if position > prompt.head else 0

    def __str__(self) -> str:
        match self.kind:
            case "tools":
                return "the last tool"
            case "system":
                return f"system block {self.count}" if self.count else "the last system block"
            case "shared":
                return "the end of the prefix that conversations share"
            case "previous":
                return "the message that was newest in the previous call"
        if self.count:
            return "the second-to-last block" if self.count == 1 else f"the block ahead of the last {self.count}"
        return "the newest message"


NEWEST = Spot("newest")


class Policy(Struct, frozen=True):
    markers: tuple[tuple[Spot, int], ...] = ()
    """Places in prompt order, each with its lifetime."""

    def positions(self, prompt: Prompt) -> list[tuple[int, int]]:
        """(position, lifetime) in one prompt. Where two places fall together, the first has it."""
        found = {spot.position(prompt): ttl for spot, ttl in reversed(self.markers)}
        return sorted(pair for pair in found.items() if pair[0])

    def apply(self, calls: list[Call]) -> list[Call]:
        """The calls with these markers in place of their own."""
        newest = dict(self.markers).get(NEWEST)
        # Where the provider marks the newest message unasked, the policy only leaves that on or turns it off.
        implicit = Options(ttl=newest, explicit_only=newest is None)
        explicit = Policy(tuple(marker for marker in self.markers if marker[0] != NEWEST))

        def points(request: Digest) -> tuple[Breakpoint, ...]:
            prompt, rules = request.prompt, request.route.rules
            markers = (explicit if rules.implicit else self).positions(prompt)
            return breakpoints(prompt.blocks, markers, prompt.system, rules, implicit)

        return [call.marked(points(call.request)) for call in calls]

    def __str__(self) -> str:
        return ", ".join(f"{ttl_name(ttl)} on {spot}" for spot, ttl in self.markers) or "no markers"


def with_ttl(call: Call, ttl: int) -> Call:
    return call.marked(tuple([Breakpoint(point.position, ttl, point.origin) for point in call.prompt.breakpoints]))
