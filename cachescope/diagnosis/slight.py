"""Whether two texts are the same but for something slight."""

import re
from collections import Counter
from functools import cache
from operator import ne
from typing import Any

from rapidfuzz.distance import Prefix

from cachescope.model.body import parse
from cachescope.model.prompt import Part
from cachescope.tokens.common import common_ends

_BLANK = re.compile(r"[\s\xad\u200b-\u200f\u2060\ufeff]+")
_BLANK_IN_JSON = re.compile(rf"{_BLANK.pattern}|\\[nrt]")
_DAY = r"(?:Mon|Tue|Tues|Wed|Wednes|Thu|Thurs|Fri|Sat|Satur|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_SPAN = r"\d+(?:\.\d+)? ?(?:(?:day|hour|min(?:ute)?|sec(?:ond)?)s?|ms|[dhms])"
_NAME = r"[^\W\d_a-z][^\W\d_]+(?:[ '-][^\W\d_a-z][^\W\d_]+){0,2}"
_IS = r"""["']?\s{0,2}[:=]\s{0,2}["']?"""
_GREETING = r"user|name|customer|hello|hi|dear|helping|assisting|(?:talking|speaking|chatting) (?:to|with)"
_VALUES = {
    "time": (
        r"(?:\d{4}-\d\d-\d\d[T ]|\b)\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]\b)?",
        r"\b1[5-9]\d{8}(?:\d{3}|\.\d+)?\b",
        rf"\b{_SPAN}(?:,? ?{_SPAN}){{0,3}}\b|\b(?:morning|afternoon|evening|night)\b",
    ),
    "date": (
        r"\b\d{4}-\d\d-\d\d\b|\b\d{1,2}/\d{1,2}/\d{2,4}\b",
        rf"\b(?:{_DAY},? )?(?:\d{{1,2}} )?{_MONTH}\b(?:  ?\d{{1,2}}(?:st|nd|rd|th)?\b)?(?:,? \d{{4}})?|\b{_DAY}\b",
    ),
    "user name": (
        r"\b[\w.+-]{1,64}@[\w-]+\.[\w.]+",
        rf"(?i:\b(?:user|user_?name|name|customer|client|member|tenant)(?:'s name)?{_IS})(?:{_NAME}|[\w.@-]+)",
        rf"(?i:\b(?:{_GREETING})(?: is)?,? ){_NAME}",
    ),
    "id": (
        r"\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}\b|\b[a-f]{6,}\b|(?<=/tmp/)\w+|\b\d+(?:\.\d+){2}\.\w+",
        rf"\b(?i:(?:\w{{1,30}}[_-])?(?:id|uuid|nonce|session|trace|seed|cch)){_IS}[\w-]+",
        r"\b(?!\d+(?:st|nd|rd|th)\b)(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{4,128}\b",
    ),
    "number": (r"\d(?:[\d,.]*\d)?(?:(?:st|nd|rd|th)\b)?",),
}
_ANY_VALUE = "|".join(f"({'|'.join(patterns)})" for patterns in _VALUES.values())
_VALUE = f" {{0,8}}(?:{_ANY_VALUE})"  # padding comes and goes with a value's width
_RANDOM = r"[A-Za-z\d+/_-]{12,}=*"
_PLURAL = re.compile(r"^( \w+)s\b")
_CONTEXT = 70
_MOST_VALUES = 12
"""More than this is a table of fresh figures, which is new content however alike its rows look."""


def _middles(old: str, new: str, context: int = 0) -> tuple[str, str]:
    start, end = common_ends(old, new)
    start, end = max(start - context, 0), max(end - context, 0)
    return old[start : len(old) - end], new[start : len(new) - end]


def only_whitespace(old: Part, new: Part) -> bool:
    blank = _BLANK if old.value is None else _BLANK_IN_JSON
    before, after = _middles(old.text, new.text, 1)
    # Most texts are settled by their first words, which saves scanning a large block.
    openings = (blank.sub("", middle[:400])[:100] for middle in (before, after))
    return before != after and all(map(str.__eq__, *openings)) and blank.sub("", before) == blank.sub("", after)


def as_json(part: Part) -> Any:
    """The value of a part that is JSON, whether it was sent as an object or in a string. Otherwise None."""
    if part.value is not None or part.text[:1] not in ("{", "["):
        return part.value
    try:
        return parse(part.text)
    except (ValueError, RecursionError):
        return None


def only_key_order(old: Part, new: Part) -> bool:
    before = as_json(old)
    return before is not None and old.text != new.text and before == as_json(new)


def volatile_value(old: str, new: str) -> tuple[str, str, str] | None:
    """What kind of value changed in otherwise equal text, and from what to what."""
    old, new = _middles(old, new, _CONTEXT)
    first = None
    for _ in range(_MOST_VALUES + 1):
        if old == new:
            return first
        found = _values_at(old, new, Prefix.similarity(old, new))
        if found is None:
            return None
        kind, was, now = found
        first = first or (kind, was[0].strip(), now[0].strip())
        old, new = _PLURAL.sub(r"\1", old[was.end() :]), _PLURAL.sub(r"\1", new[now.end() :])
    return None


def _values_at(old: str, new: str, offset: int) -> tuple[str, re.Match[str], re.Match[str]] | None:
    was, now = _match_at(_RANDOM, old, offset), _match_at(_RANDOM, new, offset)
    if was and now and was.span() == now.span() and _redrawn(was[0], now[0]):
        return "id", was, now
    was, now = _match_at(_VALUE, old, offset), _match_at(_VALUE, new, offset)
    if not was or not now or was.start() != now.start() or was[0].strip() == now[0].strip():
        return None
    return list(_VALUES)[min(was.lastindex or 1, now.lastindex or 1) - 1], was, now


def _redrawn(old: str, new: str) -> bool:
    """Two words of one length look drawn at random: in mixed case, and unlike in most places."""
    return sum(map(ne, old, new)) > len(old) / 2 and all(
        2 < sum(map(str.isupper, word)) < len(old) for word in (old, new)
    )


def _match_at(pattern: str, text: str, offset: int) -> re.Match[str] | None:
    start, end = max(offset - _CONTEXT, text.rfind("\n", 0, offset) + 1), offset + 2 * _CONTEXT
    values = _compiled(pattern).finditer(text[:end].ljust(end, "\n"), start)
    return next((value for value in values if value.end() >= offset), None)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """The look-ahead fails at once past the offset, where a match is of no use and slow to seek."""
    return re.compile(f"(?=.{{{2 * _CONTEXT}}}){pattern}", re.DOTALL)


def changed_chars(old: str, new: str) -> int:
    """Roughly how much of the longer text is not in the other."""
    before, after = (Counter(middle.split("\n")) for middle in _middles(old, new))
    return max(sum(len(line) * times for line, times in lines.items()) for lines in (before - after, after - before))
