"""Log text and figures as people read them."""

import re
from datetime import UTC, datetime

_INVISIBLE = (
    "\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb"
    "\U000e0000-\U000e007f"
)
_UNSAFE = re.compile(f"[{_INVISIBLE}\t\n]")
_UNSAFE_OR_BLANK = re.compile(f"[{_INVISIBLE}\\s]")
_SIGNS = {" ": "·", "\t": "→", "\n": "↵", "\x7f": "␡"}


def _stand_in(match: re.Match[str]) -> str:
    char = match[0]
    return _SIGNS.get(char) or (chr(0x2400 + ord(char)) if char < " " else f"‹U+{ord(char):04X}›")


def visible(text: str, *, blanks: bool = False) -> str:
    """Text on one line that no terminal can act on: each control or invisible character gets its own stand-in."""
    return (_UNSAFE_OR_BLANK if blanks else _UNSAFE).sub(_stand_in, text)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def usd(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    size = abs(amount)
    if 0 < size < 0.00005:
        return "<$0.0001"
    digits = 2 if size >= 1 or size == 0 else 3 if size >= 0.01 else 4
    return f"{'-' if amount < 0 else ''}${size:,.{digits}f}"


def percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, size, limit in (("ms", 0.001, 1), ("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if seconds < limit and (unit, seconds) != ("min", 3600):
            amount = seconds / size
            return f"{round(amount, 1 if amount < 10 else 0):g} {unit}"
    return f"{seconds / 86_400:.0f} days"


def ttl_name(seconds: int) -> str:
    """A lifetime as the APIs spell it: `5m`, `1h`."""
    return f"{seconds // 3600}h" if seconds % 3600 == 0 else f"{seconds // 60}m" if seconds % 60 == 0 else f"{seconds}s"


def ttl_seconds(name: object) -> int | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh])", name) if isinstance(name, str) else None
    return round(float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]]) if match else None


def moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)
