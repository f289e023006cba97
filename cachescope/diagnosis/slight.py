"""Whether two texts are the same but for something slight."""

import re
from collections import Counter
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

from cachescope.model.body import parse
from cachescope.model.prompt import Part

_BLANK = re.compile(r"[\s\xad\u200b-\u200f\u2060\ufeff]+")
_DAY = r"(?:Mon|Tue|Tues|Wed|Wednes|Thu|Thurs|Fri|Sat|Satur|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_NAME = r"[^\W\d_a-z][^\W\d_]+(?:[ '-][^\W\d_a-z][^\W\d_]+){0,2}"
_LABEL = r"user|name|username|customer|client|member|account|tenant"
_GREETING = r"user|name|customer|hello|hi|dear|helping|assisting|(?:talking|speaking|chatting) (?:to|with)"
# In order: a value is called after the first kind that it fits.
VALUES = {
    "time": (
        r"(?:\d{4}-\d\d-\d\d[T ]|\b)\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]\b)?",
        r"\b1[5-9]\d{8}(?:\d{3}|\.\d+)?\b",
    ),
    "date": (
        r"\b\d{4}-\d\d-\d\d\b|\b\d{1,2}/\d{1,2}/\d{2,4}\b",
        rf"\b(?:{_DAY},? )?(?:\d{{1,2}} )?{_MONTH}\b(?: \d{{1,2}}(?:st|nd|rd|th)?\b)?|\b{_DAY}\b",
    ),
    "user name": (r"\b[\w.+-]{1,64}@[\w-]+\.[\w.]+",),
    "id": (
        r"\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}\b|\b[a-f]{6,}\b|(?<=/tmp/)\w+",
        r"\b(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{4,128}\b",
    ),
    "number": (r"\d(?:[\d,.]*\d)?",),
}
_VALUE = re.compile("|".join(f"({'|'.join(patterns)})" for patterns in VALUES.values()))
_PERSON = re.compile(
    rf"""(?i:\b(?:{_LABEL})(?:'s name)?["']?\s*[:=]\s*["']?)(?:{_NAME}|[\w.-]+)"""
    rf"|(?i:\b(?:{_GREETING})(?: is)?,? ){_NAME}"
)
_CONTEXT = 80
_MOST_LINES = 8


def differing(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts begin alike, and how many of the rest end alike."""
    start = Prefix.similarity(old, new)
    return start, min(Postfix.similarity(old, new), len(old) - start, len(new) - start)


def _middles(old: str, new: str, context: int = 0) -> tuple[str, str]:
    start, end = differing(old, new)
    start, end = max(start - context, 0), max(end - context, 0)
    return old[start : len(old) - end], new[start : len(new) - end]


def only_whitespace(old: str, new: str) -> bool:
    before, after = _middles(old, new)
    # Most texts are settled by their first words, which saves scanning a large block.
    opening = (_BLANK.sub("", middle[:400]) for middle in (before, after))
    if before == after or not all(map(str.__eq__, *opening)):
        return False
    return _BLANK.sub("", before) == _BLANK.sub("", after)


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
    before, after = (middle.split("\n") for middle in _middles(old, new, _CONTEXT))
    if len(before) != len(after):
        return None
    lines = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
    if len(lines) > _MOST_LINES:
        return None
    changed = []
    for was, now in lines:
        values = _changed_values(was, now)
        if not values:
            return None
        changed += values
    # A table of fresh figures is new content, however alike its rows look.
    return changed[0] if 0 < len(changed) <= 2 * _MOST_LINES else None


def _changed_values(old: str, new: str) -> list[tuple[str, str, str]] | None:
    if len(old) > 20 * _CONTEXT:  # one long line: look at its first change alone, then at the rest
        start = differing(old, new)[0]
        cut = start + 2 * _CONTEXT
        resumes = new.find(old[cut : cut + 40], start)
        if resumes < 0 or resumes > cut + _CONTEXT:
            return None
        first, rest = _changed_values(old[:cut], new[:resumes]), _middles(old[cut:], new[resumes:], _CONTEXT)
        if not first or rest[0] == rest[1]:
            return first
        later = _changed_values(*rest) if len(rest[0]) <= 20 * _CONTEXT else None
        return later and first + later
    people = [
        ("user name", was, now)
        for was, now in zip(_PERSON.findall(old), _PERSON.findall(new), strict=False)
        if was != now
    ]
    if _VALUE.sub("#", old) != _VALUE.sub("#", new):
        old, new = _PERSON.sub("@", old), _PERSON.sub("@", new)
        if _VALUE.sub("#", old) != _VALUE.sub("#", new):
            return None
    else:
        people = []
    kinds = list(VALUES)
    pairs = zip(_VALUE.finditer(old), _VALUE.finditer(new), strict=False)
    return people + [(kinds[(was.lastindex or 1) - 1], was[0], now[0]) for was, now in pairs if was[0] != now[0]]


def changed_chars(old: str, new: str) -> int:
    """Roughly how much of the longer text is not in the other."""
    before, after = (Counter(middle.split("\n")) for middle in _middles(old, new))
    return max(sum(len(line) * times for line, times in lines.items()) for lines in (before - after, after - before))
