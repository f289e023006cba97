"""Filler for text: of the same length, equal where the texts are equal, and saying nothing else about them.

A text's filler comes from a keyed hash of the whole text, so no word or line of it can be told from another. That
alone would make a prompt with a clock in it look like a new prompt on every call, and the loss would vanish. So a text
that revises another gets that one's filler, changed in the same place by the hash of the whole new text.
"""

import re
import secrets
from hashlib import blake2b, shake_128
from tempfile import SpooledTemporaryFile
from typing import IO, Self

from cachescope.diagnosis import slight
from cachescope.model.prompt import Part
from cachescope.tokens.common import common_ends

# Filler reads "kqzv 4821 mwpt 0937". With no vowels it spells nothing, and its numbers can stand for a clock.
_LETTERS = bytes(b"ghjklmnpqrstvwxz"[byte % 16] for byte in range(256))
_DIGITS = bytes(b"0123456789"[byte % 10] for byte in range(256))
_PAIR, _LINE = 10, 80
_SHORT = 32
"""Fillers shorter than this could be equal by chance, so they are remembered."""
_RELATED = 200
"""Texts that share fewer characters than this are no revisions of each other."""
_NUMBER, _SPACE = re.compile(r"\d+"), re.compile(r"[ \t]")


class Filler:
    """The key lives only in this object. Call `label` and `relate` before asking for any filler."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._spool: IO[bytes] = SpooledTemporaryFile(max_size=16 << 20)  # noqa: SIM115
        self._settled: dict[bytes, tuple[int, int]] = {}
        self._short: dict[bytes, str] = {}
        self._taken: set[bytes] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def text(self, text: str) -> str:
        seed = self._seed(text)
        if place := self._settled.get(seed):
            self._spool.seek(place[0])
            return self._spool.read(place[1]).decode()
        if len(text) >= _SHORT:
            return _words(seed, len(text))
        attempt = 0
        while seed not in self._short:
            # There are more texts of one character than fillers for them, so a crowded size spills into the next.
            if self._claim(filler := _words(seed + b"%d" % attempt, len(text) + attempt // 16)):
                self._short[seed] = filler
            attempt += 1
        return self._short[seed]

    def name(self, text: str) -> str:
        """A stand-in for an id, or for a word in an address."""
        return self._seed(text)[:10].translate(_LETTERS).decode()

    def number(self, number: float) -> int:
        digits = _noise(self._seed(repr(number)), min(len(repr(number)), 18), _DIGITS)
        return int(digits.replace("0", "1"))

    def label(self, text: str, opening: str) -> None:
        """Makes a text's filler begin with words of ours."""
        if self._seed(text) not in self._settled:
            self._settle(text, opening + _words(self._seed(text), max(len(text) - len(opening), 8)))

    def relate(self, old: str, new: str) -> None:
        """Makes the fillers of two texts differ where the texts do, and in a like way."""
        if self._seed(new) in self._settled:
            old, new = new, old
        start, end = common_ends(old, new)
        blank = slight.only_whitespace(Part("user", "text", old), Part("user", "text", new))
        change = _blanks if blank else _numbers if slight.volatile_value(old, new) else None
        if old == new or self._seed(new) in self._settled or not (change or start + end >= _RELATED):
            return
        base, seed, growth = self.text(old), self._seed(new), len(new) - len(old)
        self._settle(old, base)
        for attempt in range(16):
            salted = seed + b"%d" % attempt
            revised = change(base, start, growth, salted) if change and attempt < 8 else None
            if revised is None:
                size = max(min(slight.changed_chars(old, new), len(new) - start - end), growth, 0)
                revised = _splice(base, start, size, growth, salted)
            if revised != base and self._claim(revised):
                self._settle(new, revised)
                return

    def _seed(self, text: str) -> bytes:
        return blake2b(text.encode(errors="surrogatepass"), key=self._key, digest_size=16).digest()

    def _claim(self, filler: str) -> bool:
        count = len(self._taken)
        self._taken.add(self._seed(filler))
        return len(self._taken) > count

    def _settle(self, text: str, filler: str) -> None:
        if (seed := self._seed(text)) not in self._settled:
            self._claim(filler)
            self._settled[seed] = self._spool.seek(0, 2), self._spool.write(filler.encode())


def _noise(seed: bytes, size: int, alphabet: bytes) -> str:
    return shake_128(seed).digest(size).translate(alphabet).decode()


def _words(seed: bytes, size: int) -> str:
    noise = shake_128(seed).digest(size)
    words = bytearray(noise.translate(_LETTERS))
    for place in range(5, 9):
        words[place::_PAIR] = noise[place::_PAIR].translate(_DIGITS)
    for first, step, blank in ((4, _PAIR // 2, b" "), (_LINE - 1, _LINE, b"\n")):
        words[first::step] = blank * len(range(first, size, step))
    return words.decode()


def _splice(base: str, start: int, size: int, growth: int, seed: bytes) -> str:
    """New filler in place of a stretch. Its capital keeps the change from passing for a number or a space."""
    fresh = _words(seed, size + 1).capitalize()
    return base[:start] + fresh + base[start + len(fresh) - growth :]


def _numbers(base: str, start: int, growth: int, seed: bytes) -> str | None:
    """Other numbers in place of the next few."""
    count = min(2 + max(-growth, 0) // 3, 12)
    start = max(min(start, len(base) - count * _PAIR), 0)
    digits = _noise(seed, abs(growth) + 1024, _DIGITS)

    def renumber(found: re.Match[str]) -> str:
        nonlocal growth, digits
        size = max(len(found[0]) + growth, 1)
        growth -= size - len(found[0])
        number, digits = digits[:size], digits[size:]
        return number

    revised = base[:start] + _NUMBER.sub(renumber, base[start:], count)
    return None if growth else revised


def _blanks(base: str, start: int, growth: int, seed: bytes) -> str | None:
    """More, fewer or other spaces."""
    if growth > 0:
        return base[:start] + _noise(seed, growth, b" \t" * 128) + base[start:]
    start = max(min(start, len(base) - (2 - growth) * _PAIR), 0)
    rest, removed = _SPACE.subn("", base[start:], -growth) if growth else (base[start:], 0)
    if not growth:
        rest = _SPACE.sub(lambda found: _noise(seed + b"%d" % found.start(), 1, b" \t" * 128), rest, 4)
    return base[:start] + rest if removed == -growth else None
