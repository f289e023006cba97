"""The cheapest markers for the calls to one model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement, pairwise

from msgspec import Struct

from cachescope.plan.calls import Call
from cachescope.plan.policy import Policy, Spot
from cachescope.plan.simulation import Cost, simulate, uncached
from cachescope.plan.spots import example, useful_spots

EFFORT = 30_000
"""How many short calls' worth of simulation a search may take before it turns to a sample."""
_WORTHWHILE = 0.001
"""The share of the prompts' cost that a policy has to save to be worth a change."""
_SMALLEST_SAMPLE = 100


class Trial(Struct, frozen=True):
    policy: Policy | None
    """None for the log's own markers."""
    cost: Cost


class Choice(Struct, frozen=True):
    best: Trial
    own: Trial
    tried: list[Trial]
    """Those that were simulated on every call, cheapest first."""
    searched: int
    """How many policies were compared, on every call or on a sample."""


class Workload:
    """The calls to one model through one API. It remembers what each set of markers cost."""

    def __init__(self, calls: list[Call], tick: Callable[[], None], own: Cost | None = None) -> None:
        self.calls, self._tick = calls, tick
        self._costs = {_markers(calls): own} if own else {}

    def cost(self, marked: list[Call]) -> Cost:
        """Of these same calls, with other markers."""
        markers = _markers(marked)
        if markers not in self._costs:
            self._tick()
            prefix_cache = marked[0].request.route.rules.matcher == "prefix"
            cached = prefix_cache or any(call.prompt.breakpoints for call in marked)
            self._costs[markers] = simulate(marked) if cached else uncached(marked)
        return self._costs[markers]

    def trial(self, policy: Policy) -> Trial:
        return Trial(policy, self.cost(policy.apply(self.calls)))

    def choose(self, *, any_ttl: bool, allowance: int = EFFORT) -> Choice:
        """Without `any_ttl`, each place keeps the lifetime that the log gives it."""
        calls, own = self.calls, Trial(None, self.cost(self.calls))
        spots = useful_spots(calls)
        most = calls[0].request.route.rules.max_markers
        ttls = calls[0].request.ttls
        if any_ttl and not _pauses(calls, min(ttls, default=0)):
            ttls = ttls[:1]
        policies = [
            Policy(tuple(zip(places, lifetimes, strict=True)))
            for count in range(min(most, len(spots)) + 1)
            for places in combinations(spots, count)
            for lifetimes in (_falling(ttls, count) if any_ttl and ttls else [_own_ttls(places, calls)])
        ]
        tried = sorted(map(self.trial, self._shortlist(policies, allowance)), key=_rank)
        worthwhile = len(calls) > 1 and tried[0].cost.usd < own.cost.usd - own.cost.prompt_usd * _WORTHWHILE
        return Choice(tried[0] if worthwhile else own, own, tried, len(policies))

    def _shortlist(self, policies: list[Policy], allowance: int) -> list[Policy]:
        """All of them, or on a large log the best few on a sample, with every lifetime for the winner's places."""
        size = max(allowance // len(policies), _SMALLEST_SAMPLE)
        if len(policies) <= 4 or effort(self.calls) <= 2 * size:
            return policies
        sample = Workload(_sample(self.calls, size), self._tick)
        ranked = [trial.policy for trial in sorted(map(sample.trial, policies), key=_rank) if trial.policy]
        places = [spot for spot, _ in ranked[0].markers]
        # A sample sees few pauses, and so is a poor judge of lifetimes.
        variants = [policy for policy in ranked if [spot for spot, _ in policy.markers] == places]
        others = [policy for policy in ranked if policy not in variants]
        return list(dict.fromkeys([*variants, *others[:1], Policy()]))


def effort(calls: Sequence[Call]) -> int:
    """The time that one simulation takes, in short calls."""
    return len(calls) + sum([len(call.request.prompt.keys) for call in calls]) // 100


def _markers(calls: list[Call]) -> int:
    return hash(tuple([call.request.prompt.breakpoints for call in calls]))


def _falling(ttls: tuple[int, ...], count: int) -> Iterator[tuple[int, ...]]:
    """Providers want the longer lifetimes first."""
    return combinations_with_replacement(sorted(ttls, reverse=True), count)


def _own_ttls(places: Sequence[Spot], calls: Sequence[Call]) -> tuple[int, ...]:
    samples = [(example(spot, calls) or calls[-1], spot) for spot in places]
    return tuple(sorted((call.own_ttl(spot.position(call.prompt)) for call, spot in samples), reverse=True))


def _pauses(calls: Sequence[Call], ttl: int) -> bool:
    """Whether any prefix is left alone for longer than a lifetime, and then wanted again."""
    uses: dict[object, list[float]] = {}
    for call in calls:
        prompt, time = call.prompt, call.request.exchange.started_at or 0.0
        if call.parent and time - (call.parent.request.exchange.started_at or 0.0) > ttl:
            return True
        uses.setdefault((call.request.partitions, prompt.keys[: prompt.head]), []).append(time)
    return any(later - earlier > ttl for times in uses.values() for earlier, later in pairwise(times))


def _rank(trial: Trial) -> tuple[float, bool, int, int]:
    """Among equals, a marker on the fixed prefix serves the next conversation too. After that, fewer is better."""
    markers = trial.policy.markers if trial.policy else ()
    anchored = not markers or any(spot.kind in ("system", "shared") for spot, _ in markers)
    return round(trial.cost.usd, 9), not anchored, len(markers), sum(ttl for _, ttl in markers)


def _sample(calls: list[Call], size: int) -> list[Call]:
    """The first few conversations, whole, so that the pauses in them and the traffic between them are true."""
    weights: dict[int, int] = {}
    for call in calls:
        conversation = call.verdict.conversation
        weights[conversation] = weights.get(conversation, 0) + 100 + len(call.prompt.keys)
    chosen: set[int] = set()
    left = size * 100
    for conversation, weight in weights.items():
        if left <= 0 and len(chosen) > 1:
            break
        chosen.add(conversation)
        left -= weight
    return [call for call in calls if call.verdict.conversation in chosen][: 2 * size]
