"""Finds the reader for each entry, by its content. A file may mix formats, as the output of `cat` does."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec

from cachescope.logs import (
    bedrock,
    cassette,
    claude_tap,
    claude_trace,
    har,
    homemade,
    litellm,
    native,
    rollout,
    transcript,
    unread,
)
from cachescope.logs.call import NOT_A_CALL, NULL, Call, Row, opening, row_of
from cachescope.logs.entries import PATIENCE, Entry, explain
from cachescope.model.body import parse
from cachescope.model.exchange import Bodies, Record, Skipped


class Format(Protocol):
    """A format in which an entry stands alone."""

    def recognises(self, row: Row) -> bool: ...

    def calls(self, data: bytes, row: Row, path: Path) -> Iterator[Call]:
        """Takes the entry, the same split into fields, and its file. Raises ValueError."""


class JournalReader(Protocol):
    def add(self, entry: Entry) -> None:
        """Raises ValueError for an entry that is not of its format."""

    def records(self) -> Iterator[Record]: ...


class Journal(Protocol):
    """A format in which a call is pieced together from many entries."""

    def recognises(self, row: Row) -> bool: ...

    @property
    def Reader(self) -> type[JournalReader]: ...


_JOURNALS: tuple[Journal, ...] = (transcript, rollout)
_FORMATS: tuple[Format, ...] = (bedrock, litellm, har, claude_tap, claude_trace, cassette, homemade)

_NOT_JSON = "not a JSON object"
_FIRST_CHANCES = 1000
"""A file with no record among so many entries is no log."""


class _UnknownError(ValueError):
    """The entry is in no format that is read here."""


class _Reader:
    """Tries the journal that is open, or else the native format, and looks further only when that fails."""

    def __init__(self) -> None:
        self.journal: JournalReader | None = None

    def add(self, entry: Entry) -> Sequence[Record | Skipped]:
        """Raises _UnknownError."""
        try:
            if self.journal is None:
                return (native.exact(entry.data, entry.log.name, entry.number, entry.loader(native.bodies)),)
            self.journal.add(entry)
            return ()
        except (ValueError, RecursionError):
            data = entry.data.lstrip(b"\0").removeprefix(BOM_UTF8)  # a crash can leave zeros where a line was to be
        if not data.strip():
            return ()
        entry = Entry(entry.log, entry.number, entry.offset + len(entry.data) - len(data), data)
        data, row = _unwrapped(data)
        try:
            kind = next((kind for kind in _JOURNALS if kind.recognises(row)), None)
            found = self._in_journal(entry, kind) if kind else _standing_alone(entry, data, row)
        except msgspec.ValidationError as error:
            return [entry.skipped(f"a field is not as its format describes it: {error}")]
        except (OSError, ValueError, RecursionError) as error:
            return [entry.skipped(explain(error))]
        if found is None:
            raise _UnknownError(unread.of_row(row))
        return found

    def rest(self) -> list[Record]:
        return list(self.journal.records()) if self.journal else []

    def _in_journal(self, entry: Entry, kind: Journal) -> list[Record]:
        reader = self.journal if isinstance(self.journal, kind.Reader) else kind.Reader()
        reader.add(entry)
        finished, self.journal = [] if reader is self.journal else self.rest(), reader
        return finished


def read(entries: Iterable[Entry | Skipped]) -> Iterator[Record | Skipped]:
    """The records of one file. Raises ValueError if it is no log at all, and passes on what `entries` raises."""
    reader, is_log = _Reader(), False
    doubts: list[Skipped] = []  # held back until something after them shows that this is still a log
    try:
        for entry in entries:
            try:
                if isinstance(entry, Skipped):
                    raise _UnknownError(entry.reason)
                found = reader.add(entry)
            except _UnknownError as error:
                doubts.append(entry if isinstance(entry, Skipped) else entry.skipped(str(error)))
                if len(doubts) >= (PATIENCE if is_log else _FIRST_CHANCES):
                    raise ValueError(_given_up(doubts) if is_log else _no_log(doubts)) from None
                continue
            if doubts:
                yield from doubts
                doubts = []
            is_log = True
            yield from found
    except (OSError, ValueError, RecursionError):
        yield from reader.rest()
        raise
    if not is_log:
        raise ValueError(_no_log(doubts))
    yield from reader.rest()
    yield from doubts


def alone(entry: Entry) -> Record | Skipped:
    """The record in an entry that has to be read without the rest of its file."""
    reader = _Reader()
    try:
        found = reader.add(entry)
    except _UnknownError as error:
        return entry.skipped(str(error))
    if reader.journal:
        return entry.skipped("a transcript or rollout can be opened, but not followed")
    return found[0] if found else entry.skipped(NOT_A_CALL)


def _standing_alone(entry: Entry, data: bytes, row: Row) -> list[Record] | None:
    kind, path = next((kind for kind in _FORMATS if kind.recognises(row)), None), entry.log.path
    if kind is None:
        return None
    return [
        call.record(entry.log.name, entry.number, entry.loader(partial(_bodies, kind, path, index)))
        for index, call in enumerate(kind.calls(data, row, path))
    ]


def _unwrapped(data: bytes) -> tuple[bytes, Row]:
    """The record itself, where a logging library or CloudWatch has put it in a string or an envelope."""
    try:
        if opening(data) == b'"':
            data = parse(data).encode()
        row = row_of(data)
        message = row.get("message", NULL)
        if opening(message) == b'"' and "request" not in row and (text := parse(message)).startswith("{"):
            data = text.encode()
            row = row_of(data)
    except msgspec.ValidationError:
        raise _UnknownError(_NOT_JSON) from None
    except json.JSONDecodeError as error:
        raise _UnknownError(_broken(data, error)) from None
    except (ValueError, RecursionError) as error:
        raise _UnknownError(explain(error)) from None
    return data, row


def _broken(data: bytes, error: json.JSONDecodeError) -> str:
    if data.lstrip().startswith(b"{'"):
        return "a Python dict, not JSON; write it with json.dumps"
    if opening(data) != b"{":
        return _NOT_JSON
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the JSON is cut short"
    return f"the JSON is broken at column {error.colno}: {error.msg[:1].lower()}{error.msg[1:].removesuffix(' at')}"


def _bodies(kind: Format, path: Path, index: int, data: bytes) -> Bodies:
    return list(kind.calls(*_unwrapped(data), path))[index].bodies


def _given_up(doubts: list[Skipped]) -> str:
    return f"given up after {len(doubts):,} unreadable lines in a row, from line {doubts[0].line}"


def _no_log(doubts: list[Skipped]) -> str:
    if not doubts:
        return "the file holds no records"
    first = doubts[0]
    if first.reason in (_NOT_JSON, unread.UNKNOWN):
        return unread.NOT_A_LOG
    return first.reason if len(doubts) == 1 else f"{first.reason} (first on line {first.line})"
