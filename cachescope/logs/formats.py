"""Finds the reader for each entry, by its content. A file may mix formats, as the output of `cat` does."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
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
from cachescope.logs.call import NULL, Call, Row, opening, row_of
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

_FIRST_CHANCES = 1000
"""A file with no record among so many entries is no log."""


class _UnknownError(ValueError):
    """The entry is in no format that is read here."""


def read(entries: Iterable[Entry | Skipped]) -> Iterator[Record | Skipped]:
    """The records of one file. Raises ValueError if it is no log at all."""
    journal: JournalReader | None = None
    doubts: list[Skipped] | None = []  # held back until the file proves to be a log
    failures = 0
    try:
        for entry in entries:
            found: Iterable[Record | Skipped] = ()
            try:
                if isinstance(entry, Skipped):
                    raise _UnknownError(entry.reason)
                try:
                    if journal:
                        journal.add(entry)
                    else:
                        found = (native.exact(entry.data, entry.log.name, entry.number, entry.loader(native.bodies)),)
                except (ValueError, RecursionError):
                    found, journal = _other(entry, journal)
            except _UnknownError as error:
                skipped = entry if isinstance(entry, Skipped) else entry.skipped(str(error))
                failures += 1
                if doubts is None:
                    yield skipped
                else:
                    doubts.append(skipped)
                if failures >= (_FIRST_CHANCES if doubts else PATIENCE):
                    yield from (
                        () if doubts else [Skipped(skipped.source, None, f"given up after {failures:,} bad lines")]
                    )
                    break
                continue
            if doubts:
                yield from doubts
            doubts, failures = None, 0
            yield from found
    except (OSError, ValueError):
        yield from journal.records() if journal else ()
        raise
    yield from journal.records() if journal else ()
    if doubts is not None:
        raise ValueError(_no_log(doubts))


def alone(entry: Entry) -> Record | Skipped:
    """The first record of an entry that has to be read without the rest of its file."""
    try:
        return next(read([entry]), None) or entry.skipped("not a call to a model")
    except ValueError as error:
        return entry.skipped(str(error))


def _other(entry: Entry, journal: JournalReader | None) -> tuple[list[Record | Skipped], JournalReader | None]:
    """The records of an entry that is not like the one before, and the journal to try first on the next."""
    data = entry.data.lstrip(b"\0").removeprefix(BOM_UTF8)  # a crash can leave zeros where a line was to be
    if not data.strip():
        return [], journal
    entry = Entry(entry.log, entry.number, entry.offset + len(entry.data) - len(data), data)
    data, row = _unwrapped(data)
    try:
        if kind := next((kind for kind in _JOURNALS if kind.recognises(row)), None):
            reader = journal if isinstance(journal, kind.Reader) else kind.Reader()
            reader.add(entry)
            return [*journal.records()] if journal and journal is not reader else [], reader
        if format := next((format for format in _FORMATS if format.recognises(row)), None):
            path = entry.log.path
            return [
                call.record(entry.log.name, entry.number, entry.loader(partial(_bodies, format, path, index)))
                for index, call in enumerate(format.calls(data, row, path))
            ], journal
    except msgspec.ValidationError as error:
        return [entry.skipped(f"a field is not as its format describes it: {error}")], journal
    except (OSError, ValueError, RecursionError) as error:
        return [entry.skipped(explain(error))], journal
    raise _UnknownError(unread.of_row(row))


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
        raise _UnknownError("not a JSON object") from None
    except json.JSONDecodeError as error:
        raise _UnknownError(_broken(data, error)) from None
    except (ValueError, RecursionError) as error:
        raise _UnknownError(explain(error)) from None
    return data, row


def _broken(data: bytes, error: json.JSONDecodeError) -> str:
    if data.lstrip().startswith(b"{'"):
        return "a Python dict, not JSON; write it with json.dumps"
    if opening(data) != b"{":
        return "not JSON"
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the JSON is cut short"
    return f"the JSON is broken at column {error.colno}: {error.msg[:1].lower()}{error.msg[1:].removesuffix(' at')}"


def _bodies(format: Format, path: Path, index: int, data: bytes) -> Bodies:
    return list(format.calls(*_unwrapped(data), path))[index].bodies


def _no_log(doubts: list[Skipped]) -> str:
    if not doubts:
        return "the file holds no records"
    first = doubts[0]
    if first.reason in ("not JSON", "not a JSON object", unread.UNKNOWN):
        return unread.NOT_A_LOG
    return first.reason if len(doubts) == 1 else f"{first.reason} (first on line {first.line})"
