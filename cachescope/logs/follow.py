"""Reading logs while they are being written.

Files are polled. That costs little, and unlike change notifications it works on a container's mounts and on a folder
that does not exist yet.
"""

import glob
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_ISREG

from xxhash import xxh3_64_intdigest as hash64

from cachescope.logs.entries import changed, explain
from cachescope.logs.paths import Paths, expand
from cachescope.logs.sources import read_line
from cachescope.model.exchange import Bodies, Record, Skipped

_PAUSE = 0.03
_BATCH_BYTES = 4 << 20
_LANDMARK = 512

Batch = list[Record | Skipped]


def follow(paths: Paths, stop: threading.Event) -> Iterator[Batch]:
    """What is in the files, folders or globs, and then whatever is added, until `stop` is set.

    An empty batch means that all there is has been read. It comes once at the start and once after each burst.
    """
    places = [os.fspath(path) for path in paths]
    logs: dict[tuple[int, int], _Log] = {}
    fresh = True
    while not stop.is_set():
        began = time.thread_time()
        found = dict(_files(places))
        for identity in [identity for identity in logs if identity not in found]:
            if moved := _moved(logs[identity].path, identity):
                found[identity] = moved
            else:
                del logs[identity]
        pause = max(_PAUSE, 4 * (time.thread_time() - began))  # a large folder is looked at less often
        for identity, (path, status) in sorted(found.items(), key=lambda item: item[0] not in logs):
            log = logs.get(identity) or logs.setdefault(identity, _Log(path))
            for batch in log.read(path, status):
                fresh = True
                yield batch
                if stop.is_set():
                    return
        if fresh:
            fresh = False
            yield []
        stop.wait(pause)


_Found = tuple[Path, os.stat_result]


def _files(places: Iterable[str]) -> Iterator[tuple[tuple[int, int], _Found]]:
    for place in places:
        files, _ = expand([place])
        for file in filter(_is_log, files) if Path(place).is_dir() else files:
            with suppress(OSError):
                if S_ISREG((status := file.stat()).st_mode):
                    yield (status.st_dev, status.st_ino), (file, status)


def _is_log(file: Path) -> bool:
    return bool(re.search(r"\.(jsonl|ndjson)(\.\d+)?$", file.name))


def _moved(path: Path, identity: tuple[int, int]) -> _Found | None:
    """A rotated log keeps its inode under a new name, and its writer may not have finished with it."""
    return dict(_files([f"{glob.escape(str(path.with_suffix('')))}*"])).get(identity)


class _Log:
    """One file, and how far it has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = (0, 0)
        self._offset = self._number = 0
        self._doubts: set[str] | None = set()
        """Why lines were skipped, until one is a call. A file that is no log gets each reason told once."""
        self._landmarks = (b"", b"")
        """The first and last bytes read. If they are no longer there, the file has been written anew."""

    def read(self, path: Path, status: os.stat_result) -> Iterator[Batch]:
        self.path = path
        if self._seen == (seen := (status.st_size, status.st_mtime_ns)):
            return
        self._seen = seen
        try:
            with path.open("rb", buffering=1 << 20) as file:
                first, last = self._landmarks
                same = file.read(len(first)) == first
                file.seek(self._offset - len(last))
                if not same or file.read(len(last)) != last:
                    self._offset = self._number = file.seek(0)
                    self._landmarks = (b"", b"")
                while lines := file.readlines(_BATCH_BYTES):
                    unfinished = not lines[-1].endswith(b"\n")
                    if batch := [record for line in lines if (record := self._take(line))]:
                        yield batch
                    if unfinished:
                        return
        except OSError as error:
            yield [Skipped(str(path), None, explain(error))]

    def _take(self, line: bytes) -> Record | Skipped | None:
        """A last line with no newline counts once it can be read. Until then it is still being written."""
        first, last = self._landmarks
        # The newline that a last line lacked is no line of its own.
        number = self._number + (not last or last.endswith(b"\n") or not line.isspace())
        record = None if line.isspace() else read_line(self.path, line, number, self._offset)
        if isinstance(record, Record):
            record.exchange.load = partial(self._load, self._offset, len(line), hash64(line))
            self._doubts = None
        elif not line.endswith(b"\n"):
            return None
        self._offset, self._number = self._offset + len(line), number
        self._landmarks = (first or line[:_LANDMARK], line[-_LANDMARK:])
        if isinstance(record, Skipped) and self._doubts is not None:
            if record.reason in self._doubts:
                return None
            self._doubts.add(record.reason)
        return record

    def _load(self, offset: int, length: int, checksum: int) -> Bodies:
        """From wherever the file is now."""
        with suppress(OSError), self.path.open("rb", buffering=0) as file:
            file.seek(offset)
            line = file.read(length)
            if hash64(line) == checksum and isinstance(record := read_line(self.path, line, 0, offset), Record):
                return record.bodies
        raise changed(str(self.path))
