"""Times, however a logger wrote them."""

from datetime import UTC, datetime

from cachescope.model.display import clip

_LATEST = 1e11
"""In seconds this is the year 5138, and in milliseconds 1973."""


def moment(value: object) -> float | None:
    """Epoch seconds, from ISO 8601, an HTTP date, or a count of seconds, milli-, micro- or nanoseconds.

    A time with no zone is UTC. Raises ValueError rather than guess at any other form.
    """
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str):
            return _from_text(value.strip())
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_count(value)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"the time {clip(repr(value), 40)} is neither ISO 8601 (2027-01-02T14:30:00Z) nor epoch time")


def _from_text(text: str) -> float:
    if text[4:5] == "-":
        return epoch_seconds(datetime.fromisoformat(text.upper().removesuffix(" UTC")))
    if text[3:4] == ",":
        from email.utils import parsedate_to_datetime  # slow to import, and only cassettes need it

        return epoch_seconds(parsedate_to_datetime(text))
    return epoch_seconds(datetime.fromisoformat(text)) if "T" in text else _from_count(float(text))


def _from_count(count: float) -> float:
    for unit in (1, 10**3, 10**6, 10**9):
        if 0 <= count / unit <= _LATEST:
            return count / unit
    raise ValueError


def epoch_seconds(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def shifted(time: float | None, milliseconds: float | None) -> float | None:
    """A time so much later, or earlier, if both are known."""
    if time is None or milliseconds is None or not 0 <= time + milliseconds / 1000 <= _LATEST:
        return None
    return time + milliseconds / 1000
