"""Each distinct slice of JSON is decoded once. After that it costs a hash and a look-up."""

from msgspec import Raw
from xxhash import xxh3_64_intdigest as hash64

from cachescope.apis.shape import Shape, Slices
from cachescope.model.body import parse
from cachescope.model.prompt import OPENING, Block, Part, Piece, Run

_FRAME = 12
"""Characters' worth of the tokens that frame a block."""
_LARGE, _EDGE = 512, 1024


class Pieces:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], dict[int, Piece]] = {}

    def run(self, shape: Shape, field: str, slices: Slices) -> Run:
        seen = self._seen.setdefault((shape.NAME, field), {})
        raws = slices if isinstance(slices, list) else [slices]
        pieces = [
            seen.get(digest) or seen.setdefault(digest, _piece(shape, field, digest, raw))
            for digest, raw in zip(map(hash64, raws), raws, strict=True)
        ]
        return Run(field, raws is slices, tuple(pieces))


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
        key, size, part.role, part.kind, part.path, part.label, part.marker, part.text[:OPENING], edges, closes
    )


def _edges(data: bytes) -> tuple[int, ...]:
    width = min(_EDGE, 1 << (len(data) // 4).bit_length() - 1)
    middle = data.find(b"\n", len(data) // 2) + 1  # a line's start stays put when text before it grows a little
    return hash64(data[:width]), hash64(data[middle : middle + width]), hash64(data[-width:])
