"""Work that is kept off the UI thread."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from textual.dom import DOMNode

T = TypeVar("T")


class Background(Generic[T]):
    """Runs one job at a time in a thread, and hands each result to `done`.

    A thread cannot be cancelled, so while one is busy only the newest job waits. Holding a key down starts no pile.
    """

    def __init__(self, owner: DOMNode, done: Callable[[T], None]) -> None:
        self._owner, self._done = owner, done
        self._next: Callable[[], T] | None = None
        self.busy = False

    @property
    def outdated(self) -> bool:
        """A newer job is waiting."""
        return self._next is not None

    def run(self, job: Callable[[], T]) -> None:
        self._next = job
        if not self.busy:
            self.busy = True
            self._owner.run_worker(self._drain)  # type: ignore[arg-type]

    async def _drain(self) -> None:
        try:
            while job := self._next:
                self._next = None
                result = await asyncio.to_thread(job)
                if self._owner.app.is_running:
                    self._done(result)
        finally:
            self.busy = False
