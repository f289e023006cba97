"""claude-tap's compact export and its SQLite store. Both keep each large value once, as a blob that records name."""

import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path

from cachescope.logs import claude_tap
from cachescope.logs.call import Call, row_of
from cachescope.logs.entries import changed, explain
from cachescope.logs.scanner import Scanner
from cachescope.logs.storage import MAX_RECORD, TOO_LARGE, Log
from cachescope.model.exchange import Bodies, Record, Skipped

SQLITE = b"SQLite format 3\0"
EXPORT = re.compile(rb'\W*(__claude_tap_compact_trace__"|blobs"\s*:\s*\{\s*"sha256:)')

_REFERENCE = re.compile(rb'\{\s*"__claude_tap_blob_ref__"\s*:\s*\{[^{}]*?"hash"\s*:\s*"([\w:]+)"[^{}]*\}\s*\}')
_RECENT_BLOBS = 2048

_Blobs = Callable[[str], bytes]


def _call(payload: bytes, blob: _Blobs) -> Call:
    size = len(payload)

    def fill(reference: re.Match[bytes]) -> bytes:
        nonlocal size
        try:
            text = blob(reference[1].decode())
        except KeyError:
            raise ValueError("a blob that it refers to is missing") from None
        if (size := size + len(text)) > MAX_RECORD:
            raise ValueError(TOO_LARGE)
        return text

    row = row_of(payload)
    data = (
        _REFERENCE.sub(fill, bytes(row["record"]))
        if "__claude_tap_compact_record__" in row and "record" in row
        else payload
    )
    return next(claude_tap.calls(data, row, Path()))


def _record(source: str, number: int, payload: bytes, blob: _Blobs, again: Callable[[], Call]) -> Record | Skipped:
    try:
        return _call(payload, blob).record(source, number, partial(_load, source, again))
    except (ValueError, RecursionError) as error:
        return Skipped(source, number, explain(error))


def _load(source: str, again: Callable[[], Call]) -> Bodies:
    try:
        return again().bodies
    except (OSError, ValueError, LookupError, sqlite3.Error) as error:
        raise changed(source) from error


def read_export(log: Log, stream: io.BufferedReader) -> Iterator[Record | Skipped]:
    """The blobs come last, so the first pass only notes where everything is."""
    scanner = Scanner(stream)
    records: list[tuple[int, int]] = []
    blobs: dict[str, tuple[int, int]] = {}

    def span() -> tuple[int, int]:
        offset, data = scanner.value()
        return offset, len(data)

    def blob(name: str) -> bytes:
        return bytes(row_of(log.fetch(*blobs[name]))["payload"])

    def again(place: tuple[int, int]) -> Call:
        return _call(log.fetch(*place), blob)

    try:
        for key in scanner.members():
            if key == "records":
                records.extend(span() for _ in scanner.elements())
            elif key == "blobs":
                blobs.update((name, span()) for name in scanner.members())
            else:
                scanner.value()
    except ValueError as error:
        yield Skipped(log.name, None, str(error))
    recent = lru_cache(_RECENT_BLOBS)(blob)
    for number, place in enumerate(records, 1):
        yield _record(log.name, number, log.fetch(*place), recent, partial(again, place))


def read_database(log: Log) -> Iterator[Record | Skipped]:
    path = log.path.resolve()
    try:
        with closing(_connect(path)) as database:
            if not database.execute(
                "SELECT 1 FROM pragma_table_info('records') WHERE name = 'payload_json'"
            ).fetchone():
                raise ValueError("an SQLite database that is not claude-tap's")
            recent = lru_cache(_RECENT_BLOBS)(partial(_blob, database))
            rows = database.execute("SELECT session_id, record_index, CAST(payload_json AS BLOB) FROM records")
            for number, (session, index, payload) in enumerate(rows, 1):
                again = partial(_reread, path, session, index)
                yield _record(log.name, number, payload or b"", partial(recent, session), again)
    except sqlite3.Error as error:
        raise ValueError(f"the SQLite database cannot be read: {error}") from error


def _connect(path: Path) -> sqlite3.Connection:
    """Even read-only, SQLite would create a write-ahead log beside a store that has none, unless it is immutable."""
    live = path.with_name(f"{path.name}-wal").exists()
    return sqlite3.connect(
        f"{path.as_uri()}?mode=ro{'' if live else '&immutable=1'}", uri=True, check_same_thread=False
    )


def _one(database: sqlite3.Connection, where: str, *keys: object) -> bytes:
    found = database.execute(f"SELECT CAST(payload_json AS BLOB) FROM {where}", keys).fetchone()
    if not found:
        raise KeyError(keys)
    return bytes(found[0] or b"")


def _blob(database: sqlite3.Connection, session: str, name: str) -> bytes:
    return _one(database, "record_blobs WHERE session_id = ? AND hash = ?", session, name)


def _reread(path: Path, session: str, index: int) -> Call:
    with closing(_connect(path)) as database:
        payload = _one(database, "records WHERE session_id = ? AND record_index = ?", session, index)
        return _call(payload, partial(_blob, database, session))
