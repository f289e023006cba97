"""Token boundaries, from the o200k_base vocabulary in this package. They are exact only for OpenAI's models."""

import gzip
from binascii import a2b_base64
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

MOST = 4000
"""Characters in one call. tiktoken is slow, and fails on a very long run of spaces."""

_REACH = 48
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _SUFFIX = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_loading = Lock()


@cache
def _load() -> "Encoding":
    from tiktoken import Encoding

    words = gzip.decompress((files(__package__) / "o200k_base.tiktoken.gz").read_bytes()).split()[::2]
    ranks = {a2b_base64(word): rank for rank, word in enumerate(words)}
    return Encoding("o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})


def vocabulary() -> "Encoding":
    """The first call takes a third of a second."""
    with _loading:
        return _load()


@lru_cache(64)  # the two panes mostly show the same text
def split(text: str) -> Sequence[str]:
    """The tokens of a short text. Those that share a character are joined."""
    encoding = vocabulary()
    ids = encoding.encode_ordinary(text)
    if text.isascii():
        return [token.decode() for token in encoding.decode_tokens_bytes(ids)]
    starts = encoding.decode_with_offsets(ids)[1]
    return [text[start:stop] for start, stop in pairwise([*starts, len(text)]) if stop > start]


def word_start(text: str, offset: int) -> int:
    """A point shortly before `offset` from which the text splits as it would from its start."""
    floor = max(offset - _REACH, 0)
    for index in range(min(offset, len(text)) - 1, floor, -1):
        if text[index - 1].isalpha() and text[index] in ' ",':
            return index
    return floor


def around(text: str, span: range) -> list[range]:
    """The tokens that overlap a short span of a text of any length."""
    start, found = word_start(text, span.start), []
    for token in split(text[start : span.stop + _REACH]):
        stop = start + len(token)
        if stop > span.start and start < span.stop:
            found.append(range(start, stop))
        start = stop
    return found
