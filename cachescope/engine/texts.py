"""The text behind a digest, read from the log again when a difference or a person needs it."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Raw
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest as hash64

from cachescope import apis
from cachescope.apis.shape import Shape, Slices, separate
from cachescope.apis.stream import read_response
from cachescope.model.body import MISSHAPEN, Json, encode, parse, whole
from cachescope.model.digest import Digest
from cachescope.model.exchange import Exchange, LogError
from cachescope.model.prompt import ABSENT, OPENING, Part, Place
from cachescope.tokens.common import common_ends

_BUDGET = 24 << 20


def request_body(request: Digest) -> Json | None:
    """The body as it was sent, if the source kept it. Raises LogError if the log has changed."""
    body = request.exchange.load().request
    if body is not None:
        fields = separate(apis.SHAPES[request.api], body)[0]
        for run in request.prompt.runs:
            if (
                run.origin is None
                and run.field != ABSENT
                and [hash64(raw) for raw in _listed(fields.get(run.field))] != [p.hash for p in run.pieces]
            ):
                raise _changed(request.exchange)
    return None if body is None else whole(body)


def response_body(request: Digest) -> Json:
    """The response, with a stream put together. Empty if there was none. Raises LogError if the log has changed."""
    shape = apis.SHAPES[request.api]
    logged = request.exchange.load().response
    with _reading_reply(request):
        now, then = shape.outcome(read_response(shape, logged, ends_only=True)), request.outcome
        if (then.id and now.id != then.id) or (then.usage and now.usage != then.usage):
            raise _changed(request.exchange)
        return read_response(shape, logged)


def reply_parts(request: Digest) -> list[Part]:
    shape, response = apis.SHAPES[request.api], response_body(request)
    with _reading_reply(request):
        return [part for item in shape.reply(response) for part in shape.parts(shape.HISTORY[0], item)]


@contextmanager
def _reading_reply(request: Digest) -> Iterator[None]:
    """Digesting reads only a response's usage, so the rest may still be broken."""
    try:
        yield
    except (ValueError, *MISSHAPEN) as error:
        raise LogError(f"{request.exchange.place}: the response is not in the form that its API describes.") from error


def parts(request: Digest) -> list[Part]:
    """The content of every block of the prompt, with its full path. Raises LogError if the log has changed."""
    reader = _Reader(request)
    return [reader.part(place) for place in request.prompt.places()]


def reply_slices(shape: Shape, exchange: Exchange) -> list[bytes]:
    return [encode(item) for item in shape.reply(read_response(shape, exchange.load().response))]


class _Reader:
    """Reads each exchange that a prompt draws on once, and checks that it is still what was digested."""

    def __init__(self, request: Digest) -> None:
        self._request, self._shape = request, apis.SHAPES[request.api]
        self._fields: dict[tuple[Exchange, bool], dict[str, Slices]] = {}
        self._parts: dict[int, list[Part]] = {}

    def part(self, place: Place) -> Part:
        run, piece = place.run, place.piece
        if piece.hash not in self._parts:
            exchange = run.origin or self._request.exchange
            raws = _listed(self._load(exchange, run.reply).get(run.field))
            if place.item >= len(raws) or hash64(raws[place.item]) != piece.hash:
                block = piece.blocks[place.part]
                if block.kind == "absent":
                    return Part(block.role, block.kind, block.opening, place.path)
                raise _changed(exchange)
            self._parts[piece.hash] = list(self._shape.parts(run.field, parse(raws[place.item])))
        return replace(self._parts[piece.hash][place.part], path=place.path)

    def _load(self, exchange: Exchange, reply: bool) -> dict[str, Slices]:
        key, shape = (exchange, reply), self._shape
        if key not in self._fields:
            if reply:
                self._fields[key] = {shape.HISTORY[0]: reply_slices(shape, exchange)}
            else:
                self._fields[key] = separate(shape, exchange.load().request or {})[0]
        return self._fields[key]


def _listed(slices: Slices | None) -> list[Raw] | list[bytes] | list[Raw | bytes]:
    return slices if isinstance(slices, list) else [slices] if slices else []


def _changed(exchange: Exchange) -> LogError:
    return LogError(f"{exchange.source} has changed since it was read.")


class RecentParts:
    """Single blocks for the judge. A request's differing block is usually wanted again as the next one's baseline."""

    def __init__(self) -> None:
        self._parts: OrderedDict[int, Part] = OrderedDict()
        self._size = 0

    def part(self, request: Digest, index: int) -> Part:
        block = request.prompt.blocks[index]
        known = Part(block.role, block.kind, block.opening, label=block.label)
        if len(block.opening) < OPENING and block.kind == "text":
            return known
        part = self._parts.get(block.key)
        if part is None:
            try:
                part = _Reader(request).part(request.prompt.place(index))
            except LogError:
                return known  # a log that is rotated away under a live tail must not stop the judge
            self._parts[block.key] = part
            self._size += len(part.text) + 500
            while self._size > _BUDGET:
                self._size -= len(self._parts.popitem(last=False)[1].text) + 500
        return part

    def shared_chars(self, old: Digest, new: Digest, index: int) -> int:
        return common_ends(self.part(old, index).text, self.part(new, index).text)[0]
