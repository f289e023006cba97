"""From finished calls to lines on disk. Whatever goes wrong here is reported, and never reaches a call."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from threading import RLock, Thread

from cachescope.capture.flight import Flight
from cachescope.logs.secrets import user_salt
from cachescope.logs.writer import LogWriter, line
from cachescope.model.display import plural, visible

Tell = Callable[[str], None]

_REPEAT_AFTER = 30
_BACKLOG_BYTES = 512 << 20


def tell_stderr(message: str) -> None:
    with suppress(OSError, ValueError):  # a terminal that has gone away must not stop the recording
        print(f"cachescope: {visible(message)}", file=sys.stderr, flush=True)


class Recording:
    def __init__(self, writer: LogWriter, tags: Mapping[str, str] | None = None, tell: Tell = tell_stderr) -> None:
        self.writer = writer
        self.recorded = self.lost = 0
        self.passed = 0
        """Requests that were not calls to a model."""
        self._tags = {str(name): str(value) for name, value in (tags or {}).items()}
        self._salt, self._tell = user_salt(), tell
        self._told: dict[str, float] = {}
        self._lock = RLock()

    def add(self, flight: Flight) -> None:
        with self._lock:
            try:
                if flight.is_to_a_model() or (flight.sent and flight.looks_like_a_prompt()):
                    self.writer.write(self._line(flight))
                    self.recorded += 1
                else:
                    self.passed += 1
            except OSError as error:
                self.lose(f"{self.writer.path}: {error.strerror}")
            except Exception as error:
                self.lose(f"{flight.place}: {type(error).__name__}")

    def lose(self, reason: str) -> None:
        self.lost += 1
        self.warn(f"NOT RECORDING. {reason}. Calls still go through.")

    def warn(self, message: str) -> None:
        """Trouble that lasts is told again now and then, not on every call."""
        now = time.monotonic()
        self._told = {told: at for told, at in self._told.items() if now - at < _REPEAT_AFTER}
        if message not in self._told:
            self._told[message] = now
            self._tell(message)

    def close(self) -> None:
        if self.lost:
            self._tell(f"{plural(self.lost, 'call')} could not be recorded.")

    def _line(self, flight: Flight) -> bytes:
        """A body that cannot be read cannot be cleared of secrets, so the exchange is logged without it."""
        try:
            response = flight.response_body()
        except ValueError as error:
            response = b""
            self._leave_out(flight, f"the response body cannot be read ({error})")
        try:
            return line(flight.call(flight.request_body(), response, self._tags), self._salt)
        except (ValueError, RecursionError):
            self._leave_out(flight, "the request body cannot be read as a JSON object")
            return line(flight.call(b"{}", response, self._tags), self._salt)

    def _leave_out(self, flight: Flight, reason: str) -> None:
        flight.note = "; ".join(filter(None, (flight.note, reason)))
        self.warn(f"{flight.place}: {reason}, so it is left out of the log.")


class Clerk:
    """Does a recording's work in a thread, so that neither a slow disk nor a stuck terminal holds up a call."""

    def __init__(self, recording: Recording, watch: Callable[[Flight], None] | None = None) -> None:
        self._recording, self._watch = recording, watch
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._queued = self._done = 0  # in bytes; each is written by one thread alone
        self._thread = Thread(target=self._work, name="recording", daemon=True)
        self._thread.start()

    def add(self, flight: Flight) -> None:
        if self._queued - self._done > _BACKLOG_BYTES:
            self._jobs.put(lambda: self._recording.lose("The disk cannot keep up"))
            return
        size = flight.size
        self._queued += size
        self._jobs.put(lambda: self._record(flight, size))

    def warn(self, message: str) -> None:
        self._jobs.put(lambda: self._recording.warn(message))

    def close(self) -> None:
        """Returns once everything is on disk."""
        self._jobs.put(None)
        self._thread.join()
        self._recording.close()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # or an idle proxy would keep its last request

    def _record(self, flight: Flight, size: int) -> None:
        self._recording.add(flight)
        self._done += size
        if self._watch:
            self._watch(flight)
