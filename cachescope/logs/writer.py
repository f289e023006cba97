"""Writing the native log: `line` makes one exchange into one line, and a LogWriter puts lines on disk."""

import errno
import glob
import os
import time
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from cachescope.logs.native import VERSION
from cachescope.logs.secrets import Scrubber, user_salt
from cachescope.model.body import decode, encode
from cachescope.model.display import moment
from cachescope.model.exchange import LogError

DEFAULT_FOLDER = Path("logs")
ROLL_BYTES = 256 * 10**6
_OWN_FILES = "cachescope-*.jsonl"
_any_json = msgspec.json.Decoder(Raw)


class Call(Struct, kw_only=True):
    """An exchange as it was on the wire, secrets and all. Times are seconds since the epoch."""

    url: str
    body: bytes
    """A JSON object, not compressed."""
    method: str = "POST"
    headers: Mapping[str, str] = {}
    status: int | None = None
    """None where no response came."""
    response_headers: Mapping[str, str] = {}
    response_body: bytes = b""
    """JSON, an event stream or any other text, not compressed."""
    started_at: float | None = None
    first_byte_at: float | None = None
    ended_at: float | None = None
    tags: Mapping[str, str] = {}
    caller: str | None = None
    simulated: bool = False
    note: str | None = None
    """Why the exchange is incomplete."""


def line(call: Call, salt: bytes | None = None) -> bytes:
    """One line of the log, with its newline and without secrets. Raises ValueError if the body is no JSON object."""
    scrubber = Scrubber(salt or user_salt())
    request = {
        "method": call.method,
        "url": scrubber.url(call.url),
        "headers": scrubber.headers(call.headers, call.url),
        "body": _on_one_line(scrubber.request(call.body)),
    }
    response = call.status and {
        "status": call.status,
        "headers": scrubber.headers(call.response_headers),
        "body": _json_or_text(scrubber.response(call.response_body)),
    }
    optional = {
        "started_at": moment(call.started_at),
        "first_byte_at": moment(call.first_byte_at),
        "ended_at": moment(call.ended_at),
        "tags": dict(call.tags),
        "caller": call.caller,
        "simulated": call.simulated,
        "note": call.note,
    }
    known = {name: value for name, value in optional.items() if value}
    return scrubber.echoes(encode({"version": VERSION, **known, "request": request, "response": response})) + b"\n"


def _on_one_line(json: bytes) -> Raw:
    """In valid JSON a line end can only be white space. Raises ValueError for bytes that are not UTF-8."""
    if not json.isascii():
        json.decode()
    return Raw(json.replace(b"\n", b"").replace(b"\r", b""))


def _json_or_text(body: bytes) -> Raw | str | None:
    try:
        decode(body, _any_json)
        return _on_one_line(body)
    except (ValueError, RecursionError):
        return body.decode(errors="replace") or None


class LogWriter:
    """Appends lines to a file that only its owner can read, and goes on in a new one when that is large.

    `path` is a file, or a folder (one that exists, or a name with no suffix) in which each writer has its own files.
    Nothing is held open or buffered, so a line is safe once `write` returns, and a log may be moved or deleted at any
    time. Raises LogError if the place cannot be written to.
    """

    def __init__(
        self, path: str | PathLike[str] = DEFAULT_FOLDER, *, max_bytes: int | None = None, roll_bytes: int = ROLL_BYTES
    ) -> None:
        path = Path(path)
        self._in_folder = path.is_dir() or not (path.suffix or path.exists())
        name = _OWN_FILES.replace("*", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        self.path = path / name if self._in_folder else path
        """The first file."""
        self.files: list[Path] = []
        """Those that have been written to."""
        self._first = self.path.absolute()  # the program may change its directory
        self._max_bytes, self._roll_bytes, self._part = max_bytes, roll_bytes, 1
        try:
            self._prepare()
            self._used = self._measure()
        except OSError as error:
            raise LogError(f"{path}: {(error.strerror or 'cannot be written').lower()}.") from error

    @property
    def pattern(self) -> str:
        """A glob for the first file and those that follow it."""
        return f"{glob.escape(str(self.path.with_suffix('')))}*{self.path.suffix}"

    def write(self, line: bytes) -> None:
        """Raises OSError when the disk or the allowance is full."""
        if self._max_bytes is not None and self._used + len(line) > self._max_bytes:
            self._used = self._measure()  # the user may have made room
            if self._used + len(line) > self._max_bytes:
                raise OSError(errno.ENOSPC, f"The logs have reached their limit of {self._max_bytes:,} bytes")
        if not self._first.parent.is_dir():
            self._prepare()
        while not self._append(line):
            self._part += 1
        self._used += len(line)

    def _append(self, line: bytes) -> bool:
        name = self.path.name if self._part == 1 else f"{self.path.stem}.{self._part}{self.path.suffix}"
        with open(self._first.with_name(name), "a+b", buffering=0, opener=_private) as log:
            if size := log.seek(0, os.SEEK_END):
                if size + len(line) > self._roll_bytes:
                    return False
                log.seek(size - 1)
                if log.read(1) != b"\n":  # torn by a kill or a full disk
                    line = b"\n" + line
            rest = memoryview(line)
            while rest:
                rest = rest[log.write(rest) :]
        if (file := self.path.with_name(name)) not in self.files:
            self.files.append(file)
        return True

    def _prepare(self) -> None:
        folder = self._first.parent
        ignore = folder / ".gitignore"
        if not folder.is_dir():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            ignore.write_text("*\n")
        elif self._in_folder:  # the folder is the user's, so git goes on seeing what else is in it
            listed = ignore.read_text(errors="replace").splitlines() if ignore.exists() else None
            if not {"*", _OWN_FILES}.intersection(listed or ()):
                with ignore.open("a") as patterns:
                    patterns.write(f"{'.gitignore' if listed is None else ''}\n{_OWN_FILES}\n")
        if self._first.is_file():
            self._first.chmod(0o600)
        elif not self._first.exists() and not os.access(folder, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    def _measure(self) -> int:
        stem = "" if self._in_folder else self.path.stem
        files = (file for file in self._first.parent.glob(f"*{self.path.suffix}") if file.name.startswith(stem))
        return sum(file.stat().st_size for file in files if file.is_file())


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
