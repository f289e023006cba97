"""Each distinct slice of JSON is decoded once. After that it costs a hash and a look-up."""

from collections import defaultdict
from itertools import filterfalse
from sys import intern

from msgspec import Raw
from xxhash import xxh3_64_intdigest as hash64

from cachescope.apis.shape import Shape, Slices
from cachescope.model.body import parse
from cachescope.model.prompt import OPENING, Block, Part, Piece, Run

_FRAME = 12
"""Characters' worth of the tokens that frame a block."""
_LARGE, _EDGE = 512, 256


class Pieces:
    def __init__(self) -> None:
        self._seen: defaultdict[tuple[str, str], dict[int, Piece]] = defaultdict(dict)
        self._latest: dict[tuple[str, str], tuple[list[int], Run]] = {}

    def run(self, shape: Shape, field: str, slices: Slices) -> Run:
        kind, raws = (shape.NAME, field), slices if isinstance(slices, list) else [slices]
        hashes = list(map(hash64, raws))
        latest = self._latest.get(kind)
        if latest and latest[0] == hashes and latest[1].listed == (raws is slices):
            return latest[1]
        seen, index = self._seen[kind], 0
        for digest in filterfalse(seen.__contains__, hashes):
            index = hashes.index(digest, index)
            seen[digest] = _piece(shape, field, digest, raws[index])
        run = Run(field, raws is slices, tuple(map(seen.__getitem__, hashes)))
        self._latest[kind] = hashes, run
        return run


def _piece(shape: Shape, field: str, digest: int, raw: Raw | bytes) -> Piece:
    parts = list(shape.parts(field, parse(raw)))
    return Piece(digest, tuple([_block(part, part is parts[-1]) for part in parts]))


def _block(part: Part, closes: bool) -> Block:
    data = part.text.encode()
    kind = "text" if part.kind in ("billing", "transient") else part.kind
    key = hash64(data, hash64(f"{part.role} {kind} {part.label}".encode())) >> 4
    size = len(part.text) + part.extra + _FRAME
    edges = _edges(data) if len(data) >= _LARGE else ()
    return Block(
        key, size, part.role, part.kind, intern(part.path), part.label, part.marker, part.text[:OPENING], edges, closes
    )


def _edges(data: bytes) -> tuple[int, ...]:
    middle = data.find(b"\n", len(data) // 2) + 1  # a line's start stays put when text before it grows a little
    if middle > len(data) - _EDGE:
        middle = 0
    return hash64(data[:_EDGE]), hash64(data[middle : middle + _EDGE]), hash64(data[-_EDGE:])
