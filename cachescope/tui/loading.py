"""Reading logs in a thread, with an analysis to show at every stage."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING

from cachescope.model.exchange import LogError

if TYPE_CHECKING:
    from cachescope.engine.analysis import Analysis
    from cachescope.engine.config import Config
    from cachescope.engine.selection import Selection

_FIRST_LOOK, _LONGEST_WAIT = 0.15, 5.0


@dataclass
class Loader:
    paths: Sequence[str]
    config: "Config"
    selection: "Selection | None" = None
    follow: bool = False
    stop: Event = field(default_factory=Event)
    progress: float | None = None
    """The share that has been read, where that is known."""
    caught_up: bool = False

    def analyses(self) -> Iterator["Analysis"]:
        """Ever fuller ones. Raises LogError where the files hold no call."""
        for analysis in self._followed() if self.follow else self._read():
            yield analysis.select(self.selection) if self.selection else analysis

    def _read(self) -> Iterator["Analysis"]:
        from cachescope.engine.timeline import Timeline, nothing_read
        from cachescope.logs.sources import read

        timeline, pace = Timeline(self.config, live=True), _Pace()
        for record in read(self.paths, self._advance):
            if self.stop.is_set():
                return
            if timeline.add(record) and pace.is_due():
                yield timeline.analysis()
                pace.rest()
        analysis = timeline.analysis()
        if not analysis.requests:
            raise LogError(nothing_read(analysis))
        self.caught_up = True
        yield analysis

    def _followed(self) -> Iterator["Analysis"]:
        from cachescope.engine.timeline import Timeline
        from cachescope.logs.follow import follow

        timeline, pace = Timeline(self.config, live=True), _Pace()
        for batch in follow(self.paths, self.stop):
            for record in batch:
                timeline.add(record)
            if not (batch or self.caught_up):
                if not timeline.analysis().requests:
                    _warm_up(self.config)
                self.caught_up = True
            if self.caught_up or pace.is_due():
                yield timeline.analysis()
                pace.rest()

    def _advance(self, done: int, total: int) -> None:
        self.progress = min(done / total, 1.0) if total else None


def _warm_up(config: "Config") -> None:
    """Loads the price list and the vocabulary, so that the first call of a live tail does not wait for them."""
    from cachescope.engine.timeline import analyze_records
    from cachescope.logs.native import record
    from cachescope.tokens.split import vocabulary

    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
    call = {"request": {"url": "https://api.openai.com/v1/chat/completions", "body": body}}
    analyze_records([record(json.dumps(call).encode(), "", 1)], config)
    vocabulary()


class _Pace:
    """Each look sums all that has been read, so looks grow rarer as the log goes on."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due = self._began + _FIRST_LOOK

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def rest(self) -> None:
        now = time.monotonic()
        self._due = now + min(max(now - self._began, _FIRST_LOOK), _LONGEST_WAIT)
