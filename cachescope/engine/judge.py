"""The second stage: digests, in start order, become verdicts."""

from copy import copy
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from cachescope.apis import gemini_caches
from cachescope.cache import Cache, Matcher, Reading
from cachescope.diagnosis.baseline import Baselines, Kinship, last_turn
from cachescope.diagnosis.diagnose import diagnose
from cachescope.diagnosis.inferred import infer
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.chains import Chains
from cachescope.engine.pieces import Pieces
from cachescope.engine.texts import RecentParts
from cachescope.model.digest import Digest
from cachescope.model.prompt import Breakpoint, common_prefix
from cachescope.model.usage import Usage
from cachescope.pricing.prices import PriceList


class Judge:
    def __init__(self, prices: PriceList, pieces: Pieces) -> None:
        self._prices = prices
        self._texts = RecentParts()
        self._cache = Cache(self._texts.shared_chars)
        self._chains = Chains(pieces)
        self._baselines = Baselines()
        self._by_session: dict[str, Verdict] = {}
        self._explicit_caches: dict[str, tuple[Verdict, float | None]] = {}
        self._one_cache: set[tuple[int, int]] = set()  # scopes that usage showed to be the same
        self.count = 0
        self._conversations = 0

    def copy(self) -> "Judge":
        """A judge that can go on from here while this one stays as it is."""
        twin = copy(self)
        twin._cache, twin._chains = self._cache.copy(), self._chains.copy()
        twin._baselines, twin._by_session = self._baselines.copy(), self._by_session.copy()
        twin._explicit_caches, twin._one_cache = self._explicit_caches.copy(), self._one_cache.copy()
        return twin

    def judge(self, request: Digest) -> Verdict:
        self.count += 1
        request = self._chains.link(request)
        usage = request.outcome.usage
        if usage and usage.cache_write and not usage.writes:
            usage = _with_lifetime(request, usage)
        if usage and not usage.cache_known and request.route.provider not in ("self-hosted", "gateway", "unknown"):
            usage = replace(usage, cache_known=request.route.vendor is not None)  # these leave out counts of zero
        verdict = Verdict(request, self.count, 0, "inferred", usage)
        if request.prompt.blocks:
            self._judge_prompt(verdict)
        else:
            self._judge_usage(verdict)
        self._price(verdict)
        if not verdict.conversation:
            verdict.conversation = self._conversations = self._conversations + 1
        return verdict

    def _judge_prompt(self, verdict: Verdict) -> None:
        request, usage = verdict.digest, verdict.usage
        cache = self._cache.matcher(request)
        predicted = cache.predict(request)
        verdict.predicted = _one_copy(predicted.usage)
        if usage and (usage.cache_read or usage.cache_write) and _marked_out_of_sight(request):
            request = verdict.digest = _with_assumed_markers(request)
            predicted = cache.predict(request)
        actual = _reading(verdict, cache, predicted)
        verdict.anchors, verdict.read_position = _one_copy(actual.ruler.anchors), actual.position
        verdict.read_from = actual.entry.writer if actual.entry else None
        verdict.lifetime = request.prompt.breakpoints[-1].ttl if request.prompt.breakpoints else request.lifetime
        baseline, kin = self._baselines.find(request) or (None, Kinship.NONE)
        if baseline:
            if not verdict.failed and request.outcome.stored is None:
                homes = request.home, baseline.digest.home
                diagnose(verdict, baseline, kin, predicted, actual, cache, self._texts.part, homes in self._one_cache)
                if homes[0] != homes[1] and actual.usage.cache_read > predicted.usage.cache_read and not verdict.faults:
                    self._one_cache |= {homes, homes[::-1]}
            if kin or verdict.cause == "compaction" or _branches(baseline.digest, request):
                verdict.conversation = baseline.conversation
        if not verdict.failed:
            cache.observe(request, actual)
            self._baselines.add(verdict)
            self._chains.add(request)

    def _judge_usage(self, verdict: Verdict) -> None:
        usage, chain = verdict.usage, verdict.digest.session or verdict.exchange.source
        baseline = self._by_session.get(chain)
        if baseline:
            verdict.conversation = baseline.conversation
        if usage is None or verdict.failed:
            return
        granted = usage.writes[-1][0] if usage.writes else baseline and baseline.lifetime
        verdict.lifetime = granted or verdict.digest.lifetime
        if baseline and baseline.usage:
            infer(verdict, usage, baseline, baseline.usage)
        self._by_session[chain] = verdict

    def _price(self, verdict: Verdict) -> None:
        request, usage = verdict.digest, verdict.usage
        if usage:
            verdict.bill = self._prices.bill(request, usage)
            verdict.rates = verdict.bill.rates if verdict.bill else None
        elif request.api == gemini_caches.NAME:
            self._price_storage(verdict)
        elif verdict.predicted:
            verdict.rates = self._prices.rates_for(request, verdict.predicted.prompt)
        if verdict.faults:
            paid = usage if verdict.evidence != "predicted" else verdict.predicted
            verdict.wasted_usd = verdict.rates.waste(paid, verdict.lost_tokens) if verdict.rates and paid else None
            if verdict.bill and verdict.wasted_usd:
                verdict.wasted_usd = min(verdict.wasted_usd, verdict.bill.usd)

    def _price_storage(self, verdict: Verdict) -> None:
        request = verdict.digest
        name = request.outcome.id or request.options.thread
        if name and not verdict.failed and (request.prompt.blocks or name in self._explicit_caches):
            created, paid_until = self._explicit_caches.get(name, (verdict, None))
            if verdict is not created:  # these calls do not name the model
                verdict.digest = replace(request, route=created.digest.route)
                verdict.conversation = created.conversation
            verdict.bill = self._prices.storage_bill(request, created.digest, paid_until)
            self._explicit_caches[name] = created, request.outcome.stored_until


@lru_cache(4096)
def _one_copy(counts: Any) -> Any:
    """Short requests under one system prompt have much the same counts, and a log may hold very many."""
    return counts


def _reading(verdict: Verdict, cache: Matcher, predicted: Reading) -> Reading:
    """What the request read: by its usage where that can tell, else as predicted."""
    request, usage, outcome = verdict.digest, verdict.usage, verdict.digest.outcome
    end = len(request.prompt.blocks)
    verdict.evidence = "predicted"
    if outcome.stored:
        return replace(predicted, ruler=predicted.ruler.anchored(end, outcome.stored))
    if usage is None:
        return predicted
    if not usage.cache_known:
        return replace(predicted, ruler=predicted.ruler.anchored(end, usage.prompt))
    verdict.evidence = "inferred" if request.exchange.damage == "cut" else "observed"
    if len(outcome.rounds) > 1:
        return cache.measure(request, predicted, outcome.rounds[0].usage)
    if outcome.summed:
        # The counts add up hidden rounds. They can show that a read fell short, but not how long the prompt is.
        short = usage.cache_read < predicted.usage.cache_read
        return Reading(
            usage, predicted.ruler.nearest(usage.cache_read) if short else predicted.position, predicted.ruler
        )
    return cache.measure(request, predicted, usage)


def _with_lifetime(request: Digest, usage: Usage) -> Usage:
    """Where the provider does not split its writes by lifetime, the markers say."""
    ttl = min((point.ttl for point in request.prompt.breakpoints), default=request.lifetime)
    known = ttl and request.route.rules.matcher == "breakpoints"
    return replace(usage, writes=((ttl, usage.cache_write),)) if known else usage


def _marked_out_of_sight(request: Digest) -> bool:
    return request.route.rules.matcher == "breakpoints" and not request.prompt.breakpoints


def _with_assumed_markers(request: Digest) -> Digest:
    prompt = request.prompt
    positions = sorted({prompt.head, len(prompt.blocks)} - {0})
    points = tuple(Breakpoint(position, request.lifetime or 0, "assumed") for position in positions)
    return replace(request, prompt=replace(prompt, breakpoints=points))


def _branches(baseline: Digest, request: Digest) -> bool:
    """A repeat of the baseline, or another path from one of its earlier turns."""
    old, new = baseline.prompt, request.prompt
    if old.keys[old.head :] == new.keys[new.head :]:
        return True
    if last_turn(new) == new.head:
        return False
    shared = common_prefix(old.keys[old.head :], new.keys[new.head :])
    return old.head + shared < last_turn(old) and any(
        b.role == "assistant" for b in new.blocks[new.head : new.head + shared]
    )
