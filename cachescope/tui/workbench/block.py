"""The block that the cursor is on, and an edit of it."""

from dataclasses import dataclass

from cachescope.model.exchange import LogError
from cachescope.replay import edits
from cachescope.replay.bench import Bench
from cachescope.replay.draft import SIDES, Draft, ReplayError, Side
from cachescope.replay.trial import Trial

_ROW = 200
"""No row of a pane shows many more characters than this."""


@dataclass(frozen=True)
class Spot:
    side: Side
    index: int
    offset: int
    """Where the cursor's row begins in the block. Negative on its heading."""
    keys: tuple[int, ...]
    """The prompt that the cursor was in. Another edit may still have been on its way."""

    @classmethod
    def first(cls, bench: Bench, block: tuple[int, int] | None) -> "Spot":
        """A block that another screen chose, or else the first difference."""
        found, last = bench.verdict.divergence, len(bench.draft.request.prompt.keys)
        side, index = block or (1, found.index if found else last)
        keys = bench.draft.side(SIDES[side]).prompt.keys
        return cls(SIDES[side], min(index, len(keys) - 1), -1, keys)

    def blocks(self, draft: Draft, both: bool) -> dict[Side, int]:
        if draft.side(self.side).prompt.keys != self.keys:
            raise ReplayError("The draft has just changed. Pick the block again.")
        return edits.twins(draft, self.side, self.index) if both else {self.side: self.index}


@dataclass(frozen=True)
class BlockEdit:
    bench: Bench
    draft: Draft
    spot: Spot
    text: str
    offset: int
    """Where to begin: at the cursor's row, or at the first difference if that is in it."""

    @classmethod
    def of(cls, bench: Bench, spot: Spot) -> "BlockEdit":
        draft, found, offset = bench.draft, bench.state.prediction.request.divergence, spot.offset
        request, index = draft.side(spot.side), spot.blocks(draft, False)[spot.side]
        text = edits.block_source(request, index)
        if found and found.index == index and (offset < 0 or 0 <= found.offset - offset < _ROW):
            offset = found.offset
        return cls(bench, draft, spot, text, max(offset, 0) if text == request.parts[index].text else 0)

    @property
    def path(self) -> str:
        return self.draft.side(self.spot.side).prompt.path(self.spot.index)

    @property
    def has_twin(self) -> bool:
        return len(self.spot.blocks(self.draft, True)) == 2

    def outcome(self, text: str, both: bool) -> Trial | str:
        """The prediction for a new text, or why there is none."""
        try:
            return self.bench.predict(edits.edit_block(self.draft, self.spot.blocks(self.draft, both), text))
        except LogError as error:
            return str(error)
