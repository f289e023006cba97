"""From the paths that a user names to records."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path

from cachescope.logs import native
from cachescope.model.exchange import Bodies, LogError, Record, Skipped

Paths = Iterable[str | PathLike[str]]
Progress = Callable[[int, int], None]
"""Called often, with the bytes read so far and the bytes in all."""


def read(paths: Paths, progress: Progress | None = None) -> Iterator[Record | Skipped]:
    """Every exchange in the files. What cannot be read is reported and costs only itself."""
    files = [Path(path) for path in paths]
    total = sum(file.stat().st_size for file in files if file.is_file())
    done = 0
    for file in files:
        source, offset = str(file), 0
        try:
            with file.open("rb", buffering=1 << 20) as lines:
                for number, line in enumerate(lines, 1):
                    if not line.isspace():
                        try:
                            yield native.record(line, source, number, partial(_load, file, offset, len(line)))
                        except (ValueError, RecursionError) as error:
                            yield Skipped(source, number, str(error))
                    offset += len(line)
                    if progress:
                        progress(done + offset, total)
        except OSError as error:
            yield Skipped(source, None, (error.strerror or "cannot be read").lower())
        else:
            if not offset:
                yield Skipped(source, None, "the file is empty")
        done += offset


def read_line(file: Path, line: bytes, number: int, offset: int) -> Record | Skipped:
    """The exchange on one complete line, not blank, that begins at `offset` in a file that may still grow."""
    try:
        return native.record(line, str(file), number, partial(_load, file, offset, len(line)))
    except (ValueError, RecursionError) as error:
        return Skipped(str(file), number, str(error))


def _load(file: Path, offset: int, length: int) -> Bodies:
    try:
        with file.open("rb", buffering=0) as log:
            log.seek(offset)
            return native.bodies(log.read(length))
    except (OSError, ValueError) as error:
        raise LogError(f"{file} has changed or gone since it was read.") from error
