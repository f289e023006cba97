"""Calls that only refresh the cache: the last request again, with no output, while its conversation is idle."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, inf

from msgspec import Struct
from msgspec.structs import replace

from cachescope.model.prompt import size_of
from cachescope.plan.calls import Call
from cachescope.plan.simulation import Cost, price, total, usages

MARGIN = 30
"""Seconds ahead of the expiry."""
MOST = 24


class KeptAlive(Struct, frozen=True):
    cost: Cost
    """Its token counts, and so its hit rate, are of the log's own calls."""
    added: int
    limit: int
    """How many are sent in a row before a conversation is given up."""


class _Pause(Struct, frozen=True):
    ping: Call
    start: float
    every: int
    needed: float
    """How many calls would bridge it. Infinite after the last call, since nobody knows then that it is the last."""


def keep_alive(calls: Sequence[Call]) -> KeptAlive | None:
    """None if there is no pause that a few such calls would bridge."""
    pauses = _pauses(calls)
    limits = {int(pause.needed) for pause in pauses if pause.needed <= MOST}
    if not limits:
        return None
    limit = max(sorted(limits), key=lambda limit: sum([_gain(pause, limit) for pause in pauses]))
    pings = [
        _at(pause.ping, pause.start + pause.every * (sent + 1))
        for pause in pauses
        for sent in range(int(min(pause.needed, limit)))
    ]
    merged = sorted([*calls, *pings], key=lambda call: call.request.exchange.started_at or 0.0)
    cached = dict(zip(merged, usages(merged), strict=True))
    own, added = (price(some, map(cached.__getitem__, some)) for some in (calls, pings))
    return KeptAlive(total([own, replace(added, read=0, write=0, uncached=0)]), len(pings), limit)


def _gain(pause: _Pause, limit: int) -> float:
    """Roughly, to choose the limit. The simulation gives the figure."""
    rates = pause.ping.rates
    spared = rates.write_rate(pause.every + MARGIN) - rates.read if pause.needed <= limit else 0.0
    return pause.ping.tokens * (spared - min(pause.needed, limit) * rates.read)


def _pauses(calls: Sequence[Call]) -> list[_Pause]:
    turns = Counter(call.verdict.conversation for call in calls)
    later: dict[object, float] = {}
    pauses = []
    for call in reversed(calls):
        request, time = call.request, call.request.exchange.started_at
        lone = turns[call.verdict.conversation] == 1
        end = _end(call, lone)
        lifetime = call.own_ttl(end)
        if time is None or not end or lifetime <= MARGIN:
            continue
        chain = (request.home, request.prompt.keys[:end]) if lone else call.verdict.conversation
        gap, later[chain] = later.get(chain, inf) - time, time
        if gap > lifetime and not (lone and gap == inf and not call.common):
            every = lifetime - MARGIN
            pauses.append(_Pause(_cut(call, end), time, every, gap if gap == inf else ceil((gap - lifetime) / every)))
    return pauses


def _end(call: Call, lone: bool) -> int:
    """How much is worth keeping: a conversation's whole history, but only what a lone call shares with others."""
    prompt = call.prompt
    wanted = (call.common or prompt.head) if lone else len(prompt.blocks)
    if call.request.route.rules.matcher == "prefix":
        return wanted
    return max((point.position for point in prompt.breakpoints if point.position <= wanted), default=0)


def _cut(call: Call, end: int) -> Call:
    whole = call.prompt
    points = tuple(point for point in whole.breakpoints if point.position <= end)
    prompt = replace(whole, blocks=whole.blocks[:end], keys=whole.keys[:end], breakpoints=points)
    return Call(call.verdict, replace(call.request, prompt=prompt), size_of(prompt.blocks), call.rates)


def _at(ping: Call, time: float) -> Call:
    exchange = replace(ping.request.exchange, started_at=time, first_byte_at=None)
    return replace(ping, request=replace(ping.request, exchange=exchange))
