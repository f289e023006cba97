"""A prompt as the provider renders it: a row of blocks, some of which close a cacheable prefix.

A *position* is a count of blocks, so position 3 is the boundary after `blocks[2]`.
"""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import attrgetter, ne
from sys import intern
from typing import Any, Literal

from msgspec import Struct

from cachescope.model.exchange import Exchange

OPENING = 100
"""How many characters of each block are kept."""
ABSENT = "(earlier history)"
"""The field of a run that stands for what the log does not hold."""

_size = attrgetter("size")

Section = Literal["tools", "system", "history"]
Role = Literal["tools", "system", "user", "assistant", "tool"]
Kind = Literal[
    "text",
    "tool",
    "call",
    "result",
    "thinking",
    "media",
    "compaction",  # the provider's own summary, which replaces the history before it
    "billing",  # Claude Code's attribution line
    "transient",  # a system message that is cleared by the next user message
    "marker",  # a marker that stands alone, and closes the block before it
    "absent",  # stands for history that the provider holds and the log does not
    "other",
]


class Part(Struct, gc=False):
    """A block with its content. Parts are made on demand and never kept."""

    role: Role
    kind: Kind
    text: str
    path: str = ""
    """Where the text is in the request body."""
    label: str = ""
    """What else tells this block from others: a tool's name, a call's id."""
    marker: int | None = None
    """The lifetime in seconds that a marker on this block asks for; 0 for the default."""
    value: Any = None
    """The JSON that the text was rendered from, for tools and their arguments."""
    extra: int = 0
    """Characters' worth of tokens that the text does not show: images, encrypted reasoning."""


class Block(Struct, eq=False, gc=False):
    """What is remembered of a part."""

    key: int
    """Equal for blocks that render alike, whatever their markers and JSON spelling."""
    size: int
    """In characters."""
    role: Role
    kind: Kind
    path: str
    """Relative to its piece."""
    label: str
    marker: int | None
    opening: str
    """The first few characters, which settle most comparisons without reading the log again."""
    edges: tuple[int, ...]
    """Hashes of the start, middle and end of a large block, to find it again after a small change."""
    closes: bool
    """It is the last block of its message."""


class Piece(Struct, eq=False, gc=False):
    """One distinct slice of JSON, such as a message or a tool, decoded once however often it is sent."""

    hash: int
    blocks: tuple[Block, ...]


class Run(Struct, gc=False):
    """The pieces of one field of a body."""

    field: str
    listed: bool
    """The field is an array with one piece for each element."""
    pieces: tuple[Piece, ...]
    origin: Exchange | None = None
    """The earlier exchange that holds these pieces, where a request sends only what is new."""
    reply: bool = False
    """They are that exchange's reply."""


class Breakpoint(Struct, frozen=True, gc=False):
    position: int
    ttl: int
    origin: Literal["explicit", "automatic", "implicit", "opening", "assumed"] = "explicit"
    """`automatic` is a top-level marker. OpenAI adds `implicit` at the newest message and `opening` after the
    instructions. `assumed` stands for markers that the usage shows and the log does not, as a gateway adds them."""


class Prompt(Struct, gc=False):
    blocks: tuple[Block, ...] = ()
    keys: tuple[int, ...] = ()
    tools: range = range(0)
    system: range = range(0)
    breakpoints: tuple[Breakpoint, ...] = ()
    runs: tuple[Run, ...] = ()
    head: int = 0
    """The position where the history begins."""

    def __post_init__(self) -> None:
        self.head = len(self.tools) + len(self.system)

    @property
    def last_breakpoint(self) -> int:
        """Its position, or 0 where there is none."""
        return self.breakpoints[-1].position if self.breakpoints else 0

    @property
    def markers(self) -> list[Breakpoint]:
        """The breakpoints that the request itself asked for."""
        return [point for point in self.breakpoints if point.origin in ("explicit", "automatic")]

    @property
    def history(self) -> range:
        return range(self.head, len(self.blocks))

    def span(self, section: Section) -> range:
        return self.tools if section == "tools" else self.system if section == "system" else self.history

    def section(self, index: int) -> Section:
        return "tools" if index in self.tools else "system" if index in self.system else "history"

    def path(self, index: int) -> str:
        """Where a block is in the request body, such as `messages[4].content[0].text`."""
        return self.place(index).path

    def place(self, index: int) -> "Place":
        block = self.blocks[index]
        repeats = self.blocks[:index].count(block)
        for run in self.runs:
            for item, piece in enumerate(run.pieces):
                if block in piece.blocks:
                    if not repeats:
                        return Place(run, item, piece.blocks.index(block))
                    repeats -= 1
        raise IndexError(index)

    def places(self) -> Iterator["Place"]:
        """The place of every block, in render order."""
        found: dict[Block, list[Place]] = {}
        for run in reversed(self.runs):
            for item in reversed(range(len(run.pieces))):
                for part, block in enumerate(run.pieces[item].blocks):
                    found.setdefault(block, []).append(Place(run, item, part))
        return (found[block].pop() for block in self.blocks)


class Place(Struct, gc=False):
    run: Run
    item: int
    part: int

    @property
    def piece(self) -> Piece:
        return self.run.pieces[self.item]

    @property
    def path(self) -> str:
        run = self.run
        path = f"{run.field}[{self.item}]" if run.listed else run.field
        if run.origin:
            path = f"(line {run.origin.line}{' reply' if run.reply else ''}) {path}"
        return intern(path + self.piece.blocks[self.part].path)


def size_of(blocks: Iterable[Block]) -> int:
    return sum(map(_size, blocks))


def common_prefix(first: tuple[int, ...], second: tuple[int, ...]) -> int:
    """How many blocks two rows of keys begin alike."""
    shorter = min(len(first), len(second))
    if shorter > 16 and first[:shorter] == second[:shorter]:
        return shorter
    return next(compress(count(), map(ne, first, second)), shorter)
