"""Walks a JSON document a window at a time, so that neither its size nor a torn end matters."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from cachescope.logs.storage import MAX_RECORD, MAX_VALUES, TOO_LARGE

_WINDOW = 1 << 20
# Between values there may also be a byte-order mark, or the comment or code fence that came with a pasted body.
_SPACE = re.compile(r"(?:[ \t\r\n]+|\xef\xbb\xbf|(?://|#|```)[^\n]*)*")
_SPACE_IN_BYTES = re.compile(_SPACE.pattern.encode())
_UNFINISHED = re.compile(r"[\w.+\\-]{0,40}\"?\s*")
# Only the end of each value is wanted, so numbers are left as they are and objects are dropped.
_decoder = json.JSONDecoder(object_pairs_hook=lambda _: None, parse_int=str, parse_float=str, strict=False)


class TornError(ValueError):
    """The input ends in the middle of a value."""


def first_value(data: bytes) -> int:
    """Where it begins."""
    return _SPACE_IN_BYTES.match(data).end()  # type: ignore[union-attr]


class Scanner:
    """Its methods raise ValueError where the JSON is broken, and OSError where a value is too large."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._text = ""
        """Bytes as Latin-1, so that an index is an offset."""
        self._at = self._dropped = self._lines = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def take(self, sign: str) -> bool:
        found = self.peek() == sign
        self._at += found
        return found

    def value(self) -> tuple[int, bytes]:
        """The offset and the text of the next value."""
        _, length = self._decode()
        self._at += length
        return self.offset - length, self._text[self._at - length : self._at].encode("latin-1")

    def elements(self) -> Iterator[None]:
        """Stops before each element of an array, for the caller to read it."""
        return self._items("[", "]")

    def members(self) -> Iterator[str]:
        """Stops after each key of an object, for the caller to read its value."""
        for _ in self._items("{", "}"):
            key, length = self._decode()
            self._at += length
            self._expect(":")
            yield str(key)

    def recover(self) -> bool:
        """Moves from a broken value to the next object that begins a line at the same indent, if there is one."""
        indent = self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]
        mark = f"\n{'' if indent.strip() else indent}{{"
        while (found := self._text.find(mark, self._at)) < 0:
            self._at = max(self._at, len(self._text) - len(mark))
            if not self._more():
                self._at = len(self._text)
                return False
        self._at = found + len(mark) - 1
        return True

    def _items(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while not self.take(closing):
            yield
            self.take(",")

    def _expect(self, sign: str) -> None:
        if not self.take(sign):
            raise self._broken(f"Expecting '{sign}'", self._at)

    def _decode(self) -> tuple[Any, int]:
        self.peek()
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                torn = error.msg.startswith("Unterminated") or _UNFINISHED.fullmatch(self._text, error.pos)
                if not torn:
                    raise self._broken(error.msg, error.pos) from None
                if not self._more():
                    raise TornError("the file ends in the middle of the JSON") from None
            else:
                length = end - self._at
                if end < len(self._text) or not self._more():  # a number may go on in the next window
                    return value, length

    def _more(self) -> bool:
        held = len(self._text) - self._at
        data = self._stream.read(min(max(_WINDOW, held), MAX_RECORD + 1 - held)).decode("latin-1")
        if held > MAX_RECORD or (len(data) > MAX_VALUES and data.count(",") > MAX_VALUES):
            raise OSError(TOO_LARGE)
        if data:
            cut = max(self._at - 256, 0)  # the indent of the current value is kept
            self._lines += self._text.count("\n", 0, cut)
            self._text, self._at, self._dropped = self._text[cut:] + data, self._at - cut, self._dropped + cut
        return bool(data)

    def _broken(self, cause: str, at: int) -> ValueError:
        line = self._lines + self._text.count("\n", 0, at) + 1
        return ValueError(f"the JSON is broken on line {line}: {cause[:1].lower()}{cause[1:].removesuffix(' at')}")
