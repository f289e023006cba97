"""A cache from which any prefix of an earlier prompt can be read: older OpenAI, Gemini, DeepSeek, self-hosted."""

from collections.abc import Iterator

from cachescope.cache.entries import Entry, Reading, SharedChars, after
from cachescope.model.digest import Digest
from cachescope.model.prompt import common_prefix
from cachescope.model.usage import Usage
from cachescope.tokens.ruler import Ruler

_KEPT = 4


class PrefixCache:
    """Keeps the latest few prompts to pass each of a handful of milestones, so a request costs O(log n) look-ups."""

    def __init__(self, shared_chars: SharedChars | None) -> None:
        self._shared_chars = shared_chars
        self._passed: dict[int, tuple[Entry, ...]] = {}
        self._own: dict[Digest, tuple[Entry, int]] = {}

    def copy(self) -> "PrefixCache":
        twin = PrefixCache(self._shared_chars)
        twin._passed, twin._own = self._passed.copy(), self._own.copy()
        return twin

    def predict(self, request: Digest) -> Reading:
        ruler, rules = Ruler.of(request), request.route.rules
        entry, position, read = None, 0, 0
        if sharers := self._sharers(request):
            position, entry = sharers[0]
            if rules.whole_units and position < entry.position:
                position, entry = sharers[1] if len(sharers) > 1 else (0, None)
        if entry:
            chars = ruler.offsets[position] + self._within_block(request, entry, position)
            read = entry.tokens * chars // self._own[entry.writer][1]
            if position == entry.position and entry.exact:
                ruler = ruler.anchored(position, read)
            if entry.writer.outcome.stored is None:
                read = read // rules.step * rules.step if read >= rules.minimum else 0
        usage = Usage(max(ruler.total - read, 0), read)
        return Reading(usage, position if read else 0, ruler, entry if read else None)

    def _sharers(self, request: Digest) -> list[tuple[int, Entry]]:
        """Live entries with the number of blocks that each shares, longest and then latest first."""
        time, keys = request.exchange.started_at, request.prompt.keys
        for milestone in _milestones(request):
            if live := [entry for entry in self._passed.get(milestone, ()) if entry.readable(time)]:
                shared = [(common_prefix(keys, entry.writer.prompt.keys), entry) for entry in live]
                return sorted(shared, key=lambda pair: -pair[0])
        return []

    def _within_block(self, request: Digest, entry: Entry, index: int) -> int:
        ours, theirs = request.prompt.blocks, entry.writer.prompt.blocks
        if not self._shared_chars or index >= min(len(ours), len(theirs)):
            return 0
        alike = ours[index].edges and ours[index].opening == theirs[index].opening
        return self._shared_chars(entry.writer, request, index) if alike else 0

    def measure(self, request: Digest, predicted: Reading, usage: Usage) -> Reading:
        ruler = predicted.ruler.anchored(len(request.prompt.blocks), usage.prompt)
        if not ruler.exact(len(request.prompt.blocks)):
            ruler = Ruler.of(request).anchored(len(request.prompt.blocks), usage.prompt)
        same = usage.cache_read == predicted.usage.cache_read
        position = predicted.position if same else ruler.nearest(usage.cache_read)
        return Reading(usage, position, ruler, predicted.entry if usage.cache_read else None)

    def observe(self, request: Digest, reading: Reading) -> None:
        end, ruler, time = len(request.prompt.blocks), reading.ruler, request.exchange.started_at
        expires_at = request.outcome.stored_until or after(time, request.lifetime)
        entry = Entry(request, end, ruler.total, ruler.exact(end), request.lifetime, time, expires_at, request.ready_at)
        self._own[request] = entry, ruler.offsets[end]
        for milestone in _milestones(request):
            latest = self._passed.get(milestone, ())
            kept = latest[: _KEPT - 1]
            if len(latest) == _KEPT and kept[-1].pending(time):  # a burst must not push out all that is readable
                kept = (*latest[: _KEPT - 2], latest[-1])
            self._passed[milestone] = (entry, *kept)

    def stored(self, request: Digest, end: int) -> Entry | None:
        found = self._own.get(request)
        return found[0] if found else None


def _milestones(request: Digest) -> Iterator[int]:
    """Hashes of a few prefixes, longest first: ever sparser through the history, then the parts of the head."""
    prompt = request.prompt
    keys, head, partition = prompt.keys, prompt.head, request.partitions[2]
    into_history = [head + (1 << power) for power in reversed(range((len(keys) - head).bit_length()))]
    for position in dict.fromkeys((*into_history, head, min(prompt.tools.stop, prompt.system.stop), 0)):
        yield hash((partition, keys[:position]))
