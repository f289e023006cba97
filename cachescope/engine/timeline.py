"""The engine's front door: records go in, in any order, and verdicts come out in start order."""

from bisect import bisect_right
from collections.abc import Iterable
from os import PathLike

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.config import Config, load_config
from cachescope.engine.digest import Digester
from cachescope.engine.judge import Judge
from cachescope.logs.sources import Paths, Progress, read
from cachescope.model.digest import Digest
from cachescope.model.exchange import LogError, Record, Skipped

_Slot = tuple[float, float, int, int, Digest]
_CHECKPOINTS, _SPACING = 3, 64


class Timeline:
    """Add records and ask for verdicts as often as you like: the result is that of adding them all at once.

    One thread at a time may use it. With `live`, it keeps a few checkpoints, so that a call that arrives late is
    judged again from about its own start rather than from the top.
    """

    def __init__(self, config: Config | None = None, *, live: bool = False) -> None:
        config = config or load_config()
        self.rulebook, self.prices = config.rulebook(), config.price_list()
        self._digester = Digester(self.rulebook)
        self._live = live
        self._slots: list[_Slot] = []
        self._pending: list[_Slot] = []
        self._verdicts: list[Verdict] = []
        self._judge = Judge(self.prices, self._digester.pieces)
        self._checkpoints = [self._judge.copy()]
        self._clocks: dict[str, float] = {}
        self._captured: dict[int, _Slot] = {}
        self._superseded: list[_Slot] = []
        self._skipped: list[Skipped] = []
        self._added = self._duplicates = 0

    def add(self, record: Record | Skipped) -> Digest | None:
        """The digest, or None for a record that was skipped or is known already."""
        if isinstance(record, Skipped):
            self._skipped.append(record)
            return None
        exchange = record.exchange
        try:
            digest = self._digester.digest(record)
        except ValueError as error:
            self._skipped.append(Skipped(exchange.source, exchange.line, str(error)))
            return None
        self._added += 1
        if exchange.started_at is None:  # it keeps its place after the last line with a time
            slot = (self._clocks.get(exchange.source, 0.0), float("inf"), 0, self._added, digest)
        else:
            self._clocks[exchange.source] = exchange.started_at
            slot = (exchange.started_at, exchange.first_byte_at or 0.0, len(digest.prompt.keys), self._added, digest)
        if not self._is_new(slot):
            return None
        self._pending.append(slot)
        return digest

    def _is_new(self, slot: _Slot) -> bool:
        digest = slot[-1]
        exchange, outcome = digest.exchange, digest.outcome
        if outcome.usage is None:
            return True
        if outcome.id and len(outcome.id) >= 12:
            identity = hash((outcome.id, outcome.usage.input, outcome.usage.cache_read))
        elif exchange.ended_at:
            identity = hash((exchange.started_at, exchange.ended_at, outcome.usage, digest.prompt.keys))
        else:
            return True
        first = self._captured.setdefault(identity, slot)
        if first is slot:
            return True
        twin = first[-1]
        # Mocks and replayed cassettes repeat an id within one log, at other times or for other prompts.
        if twin.exchange.source == exchange.source and (not exchange.started_at or first[0] != slot[0]):
            return True
        if twin.prompt.keys and digest.prompt.keys and twin.prompt.keys[-1] != digest.prompt.keys[-1]:
            return True
        self._duplicates += 1
        if digest.prompt.blocks and not twin.prompt.blocks:  # a capture with the body beats one without
            self._superseded.append(first)
            self._captured[identity] = slot
            return True
        return False

    def judge(self) -> list[Verdict]:
        """Brings the verdicts up to date, and returns those that are new or were made again."""
        return self._judge_all(self._unjudged())

    def analysis(self) -> Analysis:
        self.judge()
        return Analysis(tuple(self._verdicts), tuple(self._skipped), self._duplicates)

    def last_analysis(self) -> Analysis:
        """Nothing may be added after it. What only a later record would need is freed, to make room for verdicts."""
        digests = self._unjudged()
        self._slots, self._captured = [], {}
        self._judge_all(digests)
        return self.analysis()

    def _unjudged(self) -> list[Digest]:
        """Sorts in what was added, and winds the judge back to a point ahead of it."""
        pending, self._pending = sorted(self._pending), []
        if not pending:
            return []
        start = bisect_right(self._slots, min(pending[:1] + self._superseded))
        start -= bool(self._superseded and start)
        gone, self._superseded = {slot[-1] for slot in self._superseded}, []
        self._slots[start:] = sorted(slot for slot in self._slots[start:] + pending if slot[-1] not in gone)
        if start < self._judge.count:
            self._checkpoints = [judge for judge in self._checkpoints if judge.count <= start]
            self._judge = self._checkpoints[-1].copy()
        del self._verdicts[self._judge.count :]
        return [slot[-1] for slot in self._slots[self._judge.count :]]

    def _judge_all(self, digests: list[Digest]) -> list[Verdict]:
        judge, start = self._judge, self._judge.count
        end = start + len(digests)
        for digest in digests:
            self._verdicts.append(judge.judge(digest))
            if self._live and judge.count % _SPACING == 0 and end - judge.count < _CHECKPOINTS * _SPACING:
                self._checkpoints[1:] = [*self._checkpoints[1:][1 - _CHECKPOINTS :], judge.copy()]
        return self._verdicts[start:]


def analyze_records(records: Iterable[Record | Skipped], config: Config | None = None) -> Analysis:
    timeline = Timeline(config)
    for record in records:
        timeline.add(record)
    return timeline.last_analysis()


def analyze(
    paths: Paths | str | PathLike[str], *, config: Config | None = None, progress: Progress | None = None
) -> Analysis:
    """Diagnoses the logs at `paths` as one timeline. Raises LogError if they hold no call that can be read."""
    analysis = analyze_records(read([paths] if isinstance(paths, str | PathLike) else paths, progress), config)
    if not analysis.requests:
        raise LogError(nothing_read(analysis))
    return analysis


def nothing_read(analysis: Analysis) -> str:
    if not analysis.skipped:
        return "The logs hold no calls to a model."
    first, more = analysis.skipped[0], len(analysis.skipped) - 1
    return f"{first}{f' (and {more:,} more)' if more else ''}."
