"""A cache that stores a prefix only where a breakpoint closes it: Claude, Nova, and GPT-5.6 and later."""

from collections.abc import Iterator

from cachescope.cache.entries import Entry, Reading, after
from cachescope.model.digest import Digest
from cachescope.model.prompt import Breakpoint
from cachescope.model.usage import Usage
from cachescope.tokens.ruler import Ruler


class BreakpointCache:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}
        self._ends: set[int] = set()  # blocks at which some entry ends: far cheaper to test than a prefix is to hash

    def copy(self) -> "BreakpointCache":
        twin = BreakpointCache()
        twin._entries, twin._ends = self._entries.copy(), self._ends.copy()
        return twin

    def predict(self, request: Digest) -> Reading:
        hit = self._longest_hit(request)
        read, position = (hit.tokens, hit.position) if hit else (0, 0)
        ruler = Ruler.of(request, ((position, read),) if hit and hit.exact else ())
        writes = _writes(request, ruler, position, read) if position < request.prompt.last_breakpoint else ()
        written = sum([tokens for _, tokens in writes]) if writes else 0
        return Reading(Usage(max(ruler.total - read - written, 0), read, written, 0, writes), position, ruler, hit)

    def _longest_hit(self, request: Digest) -> Entry | None:
        time, hit, points = request.exchange.started_at, None, request.prompt.breakpoints
        for point in reversed(points):
            for position in reach(request, point):
                if hit and position <= hit.position:
                    break
                entry = self._entry(request, position)
                if entry and entry.readable(time) and _lasts_for_later_markers(entry, points):
                    hit = entry
                    break
        return hit

    def measure(self, request: Digest, predicted: Reading, usage: Usage) -> Reading:
        points, read = request.prompt.breakpoints, usage.cache_read
        ruler = Ruler.of(request) if predicted.ruler.anchors and read != predicted.usage.cache_read else predicted.ruler
        if points and usage.cache_write:
            ruler = ruler.anchored(points[-1].position, read + usage.cache_write)
        if len(usage.writes) > 1:  # the split by lifetime measures an inner marker too
            ttl, tokens = usage.writes[0]
            ruler = ruler.anchored(max((p.position for p in points if p.ttl == ttl), default=0), read + tokens)
        if not read:
            position = 0
        elif read == predicted.usage.cache_read:
            position = predicted.position
        elif points and not usage.cache_write and not predicted.entry:
            position = points[-1].position
        else:
            position = self._locate(request, ruler.anchored(len(request.prompt.blocks), usage.prompt), read)
        ruler = ruler.anchored(position, read).anchored(len(request.prompt.blocks), usage.prompt)
        entry = predicted.entry if position == predicted.position else self._entry(request, position)
        return Reading(usage, position, ruler, entry)

    def _locate(self, request: Digest, ruler: Ruler, read: int) -> int:
        """Where a read ended that was not predicted: most likely at an entry or a marker, else wherever it fits."""
        points = request.prompt.breakpoints
        likely = {point.position for point in points}
        for position in {position for point in points for position in reach(request, point)}:
            if entry := self._entry(request, position):
                if entry.exact and entry.tokens == read:
                    return position
                if not entry.exact:
                    likely.add(position)
        likely = {position for position in likely if not ruler.exact(position) or ruler.at(position) == read}
        first = min(likely, default=0)
        if (
            (entry := self._entry(request, first))
            and entry.readable(request.exchange.started_at)
            and read < entry.tokens
        ):
            return first  # nothing shorter is known, so its size was overestimated, as beside a PDF
        fitting = ruler.nearest(read)
        best = min(likely, key=lambda position: abs(ruler.at(position) - read), default=fitting)
        return best if abs(ruler.at(best) - read) <= max(4 * abs(ruler.at(fitting) - read), read / 5) else fitting

    def observe(self, request: Digest, reading: Reading) -> None:
        usage, ruler, rules = reading.usage, reading.ruler, request.route.rules
        if usage.cache_known and not (usage.cache_read or usage.cache_write):
            return
        points = request.prompt.breakpoints
        granted = usage.writes[0][0] if len(usage.writes) == 1 else None
        ttls = {reading.position: points[-1].ttl if points else rules.lifetime} if reading.position else {}
        for point in points:
            if point.position <= reading.position:
                ttls[point.position] = point.ttl
            elif usage.cache_write or not usage.cache_known:
                ttls[point.position] = granted or point.ttl
        time = request.exchange.started_at
        for position, ttl in ttls.items():
            tokens, exact = ruler.at(position), ruler.exact(position)
            if not exact and tokens < rules.minimum * 0.9:
                continue
            key = _key(request, position)
            old = self._entries.get(key)
            was_read = position <= reading.position
            writer, ready_at, expires_at = request, time if was_read else request.ready_at, after(time, ttl)
            if old and old.exact and not exact:
                tokens, exact = old.tokens, True
            if old and was_read:
                writer, ttl, expires_at = old.writer, old.ttl, after(time, rules.refresh or old.ttl)
            if old and not old.expired(time):
                if ready_at and old.ready_at and old.ready_at < ready_at:
                    ready_at = old.ready_at
                if expires_at and old.expires_at and old.expires_at > expires_at:
                    expires_at = old.expires_at
            self._entries[key] = Entry(writer, position, tokens, exact, ttl, time, expires_at, ready_at)
            self._ends.add(request.prompt.keys[position - 1])

    def stored(self, request: Digest, end: int) -> Entry | None:
        return next((entry for position in range(end, 0, -1) if (entry := self._entry(request, position))), None)

    def _entry(self, request: Digest, position: int) -> Entry | None:
        if position and request.prompt.keys[position - 1] in self._ends:
            return self._entries.get(_key(request, position))
        return None


def _lasts_for_later_markers(entry: Entry, points: tuple[Breakpoint, ...]) -> bool:
    """A hit is of no use to a later marker that asks for a longer life: that span is written again."""
    ttl = entry.ttl or 0
    return not [point for point in points if point.ttl > ttl and point.position > entry.position]


def _writes(request: Digest, ruler: Ruler, position: int, cached: int) -> tuple[tuple[int, int], ...]:
    """Each token after the read is written once, for the longest lifetime that covers it."""
    covered: dict[int, int] = {}
    for point in request.prompt.breakpoints:
        if point.position > position and (tokens := ruler.at(point.position)) >= request.route.rules.minimum:
            covered[point.ttl] = tokens
    writes = []
    for ttl in sorted(covered, reverse=True):
        if covered[ttl] > cached:
            writes.append((ttl, covered[ttl] - cached))
            cached = covered[ttl]
    return tuple(writes)


def _key(request: Digest, position: int) -> int:
    prompt = request.prompt
    partition = request.partitions[(position > prompt.tools.stop) + (position > prompt.system.stop)]
    return hash((partition, prompt.keys[:position]))


def reach(request: Digest, point: Breakpoint) -> Iterator[int]:
    """The positions at which a breakpoint looks for an entry, longest first."""
    blocks, rules = request.prompt.blocks, request.route.rules
    yield point.position
    if rules.lookback_unit == "message" and point.origin == "explicit":
        return
    left = rules.lookback - 1
    for position in range(point.position - 1, 0, -1):
        block, following = blocks[position - 1], blocks[position]
        if rules.lookback_unit == "message":
            if not block.closes or block.role == "assistant" or block.role == following.role == "tool":
                continue
        elif rules.lookback_unit == "run" and block.kind == following.kind and block.kind in ("call", "result"):
            yield position
            continue
        if not left:
            return
        left -= 1
        yield position
