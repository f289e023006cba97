"""Reading logs while they are being written.

Files are polled. That costs little, and unlike change notifications it works on a container's mounts and on a folder
that does not exist yet.
"""

import glob
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from xxhash import xxh3_64_intdigest as hash64

from cachescope.logs.sources import Paths, read_line
from cachescope.model.exchange import Bodies, LogError, Record, Skipped

_PAUSE = 0.03
_BATCH_BYTES = 4 << 20
_LANDMARK = 512

Batch = list[Record | Skipped]


def follow(paths: Paths, stop: threading.Event) -> Iterator[Batch]:
    """What is in the files, folders or globs, and then whatever is added, until `stop` is set.

    An empty batch means that all there is has been read. It comes once at the start and once after each burst.
    """
    places = [Path(path) for path in paths]
    logs: dict[tuple[int, int], _Log] = {}
    fresh = True
    while not stop.is_set():
        began = time.process_time()
        found = dict(_files(places))
        for identity in [identity for identity in logs if identity not in found]:
            if moved := _moved(logs[identity].path, identity):
                found[identity] = moved
            else:
                del logs[identity]
        pause = max(_PAUSE, min(1.0, time.process_time() - began))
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


def _files(places: list[Path]) -> Iterator[tuple[tuple[int, int], _Found]]:
    for place in places:
        if place.is_dir():
            files = sorted(place.rglob("*.jsonl"))
        else:
            files = [place] if place.exists() else sorted(map(Path, glob.glob(str(place), recursive=True)))  # noqa: PTH207
        for file in files:
            with suppress(OSError):
                if file.is_file():
                    status = file.stat()
                    yield (status.st_dev, status.st_ino), (file, status)


def _moved(path: Path, identity: tuple[int, int]) -> _Found | None:
    """A rotated log keeps its inode under a new name, and its writer may not have finished with it."""
    return dict(_files(list(path.parent.glob(f"{glob.escape(path.stem)}*")))).get(identity)


class _Log:
    """One file, and how far it has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = (0, 0)
        self._offset = self._number = 0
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
            yield [Skipped(str(path), None, (error.strerror or "cannot be read").lower())]

    def _take(self, line: bytes) -> Record | Skipped | None:
        """A last line with no newline counts once it can be read. Until then it is still being written."""
        first, last = self._landmarks
        # The newline that a last line lacked is no line of its own.
        number = self._number + (not last or last.endswith(b"\n") or not line.isspace())
        record = None if line.isspace() else read_line(self.path, line, number, self._offset)
        if isinstance(record, Record):
            record.exchange.load = partial(self._load, self._offset, len(line), hash64(line))
        elif not line.endswith(b"\n"):
            return None
        self._offset, self._number = self._offset + len(line), number
        self._landmarks = (first or line[:_LANDMARK], line[-_LANDMARK:])
        return record

    def _load(self, offset: int, length: int, checksum: int) -> Bodies:
        """From wherever the file is now."""
        with suppress(OSError), self.path.open("rb", buffering=0) as file:
            file.seek(offset)
            line = file.read(length)
            if hash64(line) == checksum and isinstance(record := read_line(self.path, line, 0, offset), Record):
                return record.bodies
        raise LogError(f"{self.path} has changed or gone since it was read.")
