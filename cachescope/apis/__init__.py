"""One module for each API shape: from a body to parts, and from a response to its outcome.

A shape says nothing of cache rules. Claude behind a gateway speaks Chat Completions and caches like Anthropic.
"""

from functools import lru_cache
from urllib.parse import urlsplit

from msgspec import Raw

from cachescope.apis import anthropic, chat, converse, gemini, gemini_caches, interactions, responses
from cachescope.apis.shape import Shape
from cachescope.apis.stream import read_response
from cachescope.model.body import Body

# Where a URL says nothing, the first shape that recognises the body has it.
_SHAPES: tuple[Shape, ...] = (gemini, gemini_caches, interactions, responses, converse, anthropic, chat)
SHAPES = {shape.NAME: shape for shape in _SHAPES}

_NOT_GENERATION = ("count_tokens", "count-tokens", "countTokens", "input_tokens", "embeddings", "moderations", "speech")


def recognise(url: str, body: Body) -> Shape | None:
    """The shape of a request, or None if it is no call to a model."""
    found = _by_url(url)
    if found is None:
        return next((shape for shape in _SHAPES if shape.is_request(body)), None)
    for shape in found:
        if shape.HISTORY[0] in body or shape is gemini_caches:
            return shape
    return None


def recognise_answer(url: str, response: Raw | bytes | None) -> Shape | None:
    """The shape of a call whose request body was not kept."""
    found = _by_url(url)
    if not response or found is not None:
        return found[0] if found else None
    return next((shape for shape in _SHAPES if shape.is_response(read_response(shape, response, ends_only=True))), None)


@lru_cache(256)
def _by_url(url: str) -> tuple[Shape, ...] | None:
    path = urlsplit(url).path.rstrip("/")
    if path.endswith(_NOT_GENERATION):
        return ()
    return tuple(shape for shape in _SHAPES if shape.PATH.search(path)) or None
