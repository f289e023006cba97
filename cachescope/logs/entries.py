"""From a stream to JSON texts: lines, values one after another, or the elements of a document's main array."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from cachescope.logs.scanner import Scanner, TornError, first_value
from cachescope.logs.storage import MAX_RECORD, MAX_VALUES, TOO_LARGE, Log, too_large
from cachescope.model.exchange import Bodies, LogError, Skipped

PATIENCE = 100_000
"""So many lines in a row with nothing to read end a file."""

_LISTS = {"entries", "interactions", "http_interactions", "packets", "events", "logEvents", "requests", "data"}


class _NoWrapperError(ValueError):
    pass


class Entry(Struct, gc=False):
    log: Log
    number: int
    offset: int
    data: bytes

    def loader(self, bodies: Callable[[bytes], Bodies]) -> Callable[[], Bodies]:
        """Gives `bodies` this entry's text again, without holding on to it."""
        return _Loader(self.log, self.offset, len(self.data), bodies)

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.log.name, self.number, reason)


class _Loader(Struct, gc=False):
    log: Log
    offset: int
    length: int
    bodies: Callable[[bytes], Bodies]

    def __call__(self) -> Bodies:
        try:
            return self.bodies(self.log.fetch(self.offset, self.length))
        except (OSError, ValueError, LookupError, RecursionError) as error:
            raise changed(self.log.name) from error


def changed(source: str) -> LogError:
    return LogError(f"{source} has changed or gone since it was read.")


def explain(error: Exception) -> str:
    """Why something was skipped, in words that quote nothing from the log."""
    match error:
        case OSError():
            return error.strerror.lower() if error.strerror else str(error)
        case RecursionError():
            return "it is nested too deeply (the limit is about 900 levels)"
        case UnicodeError():
            return "the text is not UTF-8; save the file as UTF-8"
    return str(error)


def entries(log: Log, stream: io.BufferedReader) -> Iterator[Entry | Skipped]:
    """Raises OSError or ValueError where the rest of the file cannot be read."""
    head = stream.peek()
    with suppress(ValueError, RecursionError):
        if _in_document(head):
            return _values(log, Scanner(stream), _main_array(head))
    return _lines(log, stream)


def _lines(log: Log, stream: io.BufferedReader) -> Iterator[Entry]:
    offset = last = 0
    for number, line in enumerate(iter(partial(stream.readline, MAX_RECORD + 1), b""), 1):
        size = len(line)
        if size > MAX_VALUES and too_large(line):
            raise OSError(f"{TOO_LARGE}, on line {number}")
        if not line.isspace():
            last = number
            yield Entry(log, number, offset, line)
        elif number - last > PATIENCE:
            raise OSError(f"given up after {PATIENCE:,} blank lines")
        offset += size


def _in_document(head: bytes) -> bool:
    """Whether the first value is anything but an object with a line of its own. Raises ValueError if it is no JSON."""
    head = head[first_value(head) :]
    if head.startswith(b"["):
        return head[1:].lstrip()[:1] in (b"{", b"]")
    if not head.startswith(b"{"):
        return False
    line = io.BytesIO(head).readline()
    newline = line.endswith(b"\n")
    line = line.removesuffix(b"\n")
    if line.rstrip() == b"{" or _main_array(line):
        return True
    scanner = Scanner(io.BytesIO(line))
    try:
        scanner.value()
    except TornError:
        if newline:
            with suppress(TornError):
                Scanner(io.BytesIO(head)).value()
        return newline
    return scanner.peek() in ("{", ",")


def _main_array(head: bytes) -> bool:
    """Whether the first value wraps a list of records, as a HAR file does."""
    scanner, found = Scanner(io.BytesIO(head)), False
    try:
        for _ in _wrapped(scanner):
            found = found or scanner.peek() == "{"
            scanner.value()
    except _NoWrapperError:
        return False
    except (ValueError, RecursionError):
        pass  # the head ends, or an element is broken
    return found


def _wrapped(scanner: Scanner) -> Iterator[None]:
    for key in scanner.members():
        if key in _LISTS and scanner.peek() == "[":
            yield from scanner.elements()
        elif key == "log" and scanner.peek() == "{":
            yield from _wrapped(scanner)
        elif key in ("request", "messages", "response", "type"):
            raise _NoWrapperError("a record stands where a list of records was expected")
        else:
            scanner.value()


def _stops(scanner: Scanner, wrapped: bool) -> Iterator[None]:
    while sign := scanner.peek():
        if sign == "[":
            yield from scanner.elements()
        elif sign == "{" and wrapped:
            yield from _wrapped(scanner)
        else:
            yield
        scanner.take(",")


def _values(log: Log, scanner: Scanner, wrapped: bool) -> Iterator[Entry | Skipped]:
    for number, _ in enumerate(_stops(scanner, wrapped), 1):
        try:
            yield Entry(log, number, *scanner.value())
        except (ValueError, RecursionError) as error:
            more = scanner.recover()
            rest = "" if more or isinstance(error, TornError) else "; nothing after it could be read"
            yield Skipped(log.name, number, explain(error) + rest)
            if not more:
                return
