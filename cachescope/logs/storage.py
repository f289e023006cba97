"""A log's bytes: read once from the top, and later again by offset.

What cannot seek (a pipe, a compressed file) is copied, as it is read, to a temporary file that has no name.
"""

import gzip
import io
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import zstandard
from msgspec import Struct

MAX_RECORD = 256 << 20
MAX_VALUES = 8_000_000
"""In one record, since each takes far more memory than its text. Commas stand in for them."""
TOO_LARGE = f"a record is larger than the limit of {MAX_RECORD >> 20} MiB or {MAX_VALUES:,} values"
STANDARD_INPUT = Path("-")

_CHUNK = 1 << 20
_GZIP, _ZSTD = b"\x1f\x8b", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
# Logs repeat themselves, and zstd's window is wide enough to see it: a real one can shrink 2,000 times.
_GZIP_RATIO, _ZSTD_RATIO = 300, 5000
_MANY = 200_000


class Log(Struct, frozen=True):
    name: str
    path: Path
    fetch: Callable[[int, int], bytes]
    """The bytes at an offset, of a length. Raises OSError."""
    spooled: bool = True


def on_disk(path: Path) -> Log:
    return Log(str(path), path, partial(_fetch, path.absolute()), spooled=False)


def _fetch(path: Path, offset: int, length: int) -> bytes:
    with path.open("rb", buffering=0) as file:
        file.seek(offset)
        return file.read(length)


class Spool:
    """One private file for all the logs of a reading. It goes when the last exchange that needs it does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.size = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(prefix="cachescope-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def append(self, data: bytes) -> int:
        """Returns where the data begins."""
        with self._lock:
            start = self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
            self.size += len(data)
            return start

    def fetch(self, start: int, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start + offset)
            return self._file.read(length)


class _Reads(io.RawIOBase):
    """A stream of whatever a function returns when it is asked for up to so many bytes."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(min(len(buffer), _CHUNK))
        buffer[: len(data)] = data
        return len(data)


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], advance: Callable[[int], None]) -> None:
        self._file: Any = file
        self._advance = advance
        self._count = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._count

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto(memoryview(buffer)[:_CHUNK])
        self._count += size
        self._advance(size)
        return size


@contextmanager
def opened(path: Path, spool: Spool, advance: Callable[[int], None]) -> Iterator[tuple[Log, io.BufferedReader]]:
    """The log and its unpacked bytes, of which the first megabyte can be peeked at. Raises OSError.

    `advance` is told how many more bytes of the file itself have been read.
    """
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        stream: io.BufferedReader = io.BufferedReader(_Counted(file, advance), _CHUNK)
        read: Callable[[int], bytes]
        magic = stream.peek()[:4]
        if magic.startswith(_GZIP):
            read = _Unpacker(gzip.GzipFile(fileobj=stream).read1, stream.tell, _GZIP_RATIO).read
        elif magic in _ZSTD:
            frames = zstandard.ZstdDecompressor().stream_reader(stream, read_size=1 << 12, read_across_frames=True)
            read = _Unpacker(frames.read1, stream.tell, _ZSTD_RATIO).read
        elif path != STANDARD_INPUT and path.is_file():
            yield on_disk(path), stream
            return
        else:
            read = stream.read

        def copy(size: int) -> bytes:
            data = read(size)
            spool.append(data)
            return data

        yield Log(name_of(path), path, partial(spool.fetch, spool.size)), io.BufferedReader(_Reads(copy), _CHUNK)


def name_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else str(path)


class _Unpacker:
    """Hands over all that comes before any damage, and only then raises."""

    def __init__(self, read: Callable[[int], bytes], packed: Callable[[], int], ratio: int) -> None:
        self._read, self._packed, self._ratio = read, packed, ratio
        self._size = self._pieces = 0
        self._damage: OSError | None = None

    def read(self, size: int) -> bytes:
        data = bytearray()
        try:
            while not self._damage and len(data) < size and (more := self._read(size - len(data))):
                data += more
        except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
            self._damage = OSError("the compressed data is cut short or damaged")
        if self._damage and not data:
            raise self._damage
        self._size += len(data)
        if self._size > self._packed() * self._ratio:
            # One long, dull string is cheap to read and has its own limit. A flood of tiny values or lines is not.
            self._pieces += data.count(b",") + data.count(b"\n")
            if self._size > MAX_RECORD or self._pieces > _MANY:
                raise OSError(f"it unpacks to over {self._ratio:,} times its size; if it is a log, unpack it first")
        return bytes(data)


def whole(path: Path) -> bytes:
    """A file that holds one body, perhaps gzipped. Raises OSError."""
    with path.open("rb") as file:
        try:
            data = (gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file).read(MAX_RECORD + 1)
        except (EOFError, zlib.error) as error:
            raise OSError("the compressed data is cut short or damaged") from error
    if too_large(data):
        raise OSError(TOO_LARGE)
    return data


def too_large(record: bytes) -> bool:
    return len(record) > MAX_RECORD or (len(record) > MAX_VALUES and record.count(b",") > MAX_VALUES)
