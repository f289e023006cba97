"""From the paths that a user names to records."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from cachescope.logs import bedrock, claude_tap_store, formats, raw_bodies, storage, unread
from cachescope.logs.entries import Entry, entries, explain
from cachescope.logs.paths import Paths as Paths
from cachescope.logs.paths import expand
from cachescope.model.exchange import Record, Skipped

Progress = Callable[[int, int], None]
"""Called about every megabyte, with the bytes read so far and the bytes in all, which a pipe leaves at 0."""

_CASSETTE = re.compile(rb"^(\xef\xbb\xbf)?[\"']?(http_)?interactions[\"']?:", re.MULTILINE)
_HEAD = 1 << 16


def read(paths: Paths, progress: Progress | None = None) -> Iterator[Record | Skipped]:
    """Every exchange in the files, folders and globs. What cannot be read is reported and costs only itself."""
    files, missing = expand(paths)
    yield from missing
    meter, spool = _Meter(files, progress), storage.Spool()
    folders, files = raw_bodies.separate(files)
    for folder in folders:
        yield from raw_bodies.read(folder, meter.advance)
    holders = {file.parent for file in files}
    for file in files:
        if file.parent.name == "data" and file.parent.parent in holders and bedrock.ATTACHMENT.fullmatch(file.name):
            continue  # it is read with the log that names it
        try:
            with storage.opened(file, spool, meter.advance) as (log, stream):
                yield from _records(log, stream, spool)
        except (OSError, ValueError, RecursionError) as error:
            yield Skipped(storage.name_of(file), None, explain(error))
    meter.finish()


def read_line(file: Path, line: bytes, number: int, offset: int) -> Record | Skipped:
    """The exchange on one complete line, not blank, that begins at `offset` in a file that may still grow."""
    return formats.alone(Entry(storage.on_disk(file), number, offset, line))


def _records(log: storage.Log, stream: io.BufferedReader, spool: storage.Spool) -> Iterator[Record | Skipped]:
    head = stream.peek()[:_HEAD]
    if head.startswith(claude_tap_store.SQLITE):
        if log.spooled:
            raise ValueError("an SQLite database can be read only from a plain file")
        return claude_tap_store.read_database(log)
    if claude_tap_store.EXPORT.match(head):
        return claude_tap_store.read_export(log, stream)
    if reason := unread.of_file(head):
        raise ValueError(reason)
    if _CASSETTE.search(head[:4096]):
        from cachescope.logs import cassette_yaml  # PyYAML is slow to import

        return formats.read(cassette_yaml.entries(log, stream, spool))
    return formats.read(entries(log, stream))


class _Meter:
    def __init__(self, files: list[Path], progress: Progress | None) -> None:
        self._progress = progress
        self._done = self._told = self._total = 0
        for file in files if progress else ():
            with suppress(OSError, ValueError):
                self._total += file.stat().st_size

    def advance(self, size: int) -> None:
        self._done += size
        if self._progress and self._done - self._told >= 1 << 20:
            self._told = self._done
            self._progress(self._done, self._total and max(self._total, self._done))

    def finish(self) -> None:
        if self._progress:
            self._progress(max(self._total, self._done), max(self._total, self._done))
