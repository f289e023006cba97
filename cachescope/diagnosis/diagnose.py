"""Usage is the judge and the diff is the witness: a cause is sought only where tokens were lost."""

from cachescope.cache import Matcher, Reading
from cachescope.diagnosis import cache_rules, faults
from cachescope.diagnosis.baseline import Kinship, compacted
from cachescope.diagnosis.cache_rules import Miss
from cachescope.diagnosis.divergence import ReadPart, first_divergence
from cachescope.diagnosis.edits import Pair
from cachescope.diagnosis.overlap import Overlap, overlap
from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.digest import Digest
from cachescope.model.prompt import common_prefix
from cachescope.model.usage import NOISE, Usage
from cachescope.tokens.ruler import Ruler

_OF_MARKERS = ("no-breakpoint", "misplaced-breakpoint")
_LARGEST_BLOCK = 4096


def diagnose(
    verdict: Verdict,
    baseline: Verdict,
    kin: Kinship,
    predicted: Reading,
    actual: Reading,
    cache: Matcher,
    read_part: ReadPart,
    same_scope: bool,
) -> None:
    """Fills in the verdict's baseline, divergence, faults and lost tokens. The cache has not yet seen the request."""
    request, old, read = verdict.digest, baseline.digest, actual.usage.cache_read
    verdict.baseline = baseline
    verdict.divergence = first_divergence(old, request, actual.ruler, read_part)
    if verdict.divergence is None and baseline.usage and 0 < read >= baseline.usage.prompt - NOISE:
        return
    if verdict.divergence and not kin and _read_up_to_new_content(old, request, verdict.divergence.index, actual):
        return
    if request.chain_broken and verdict.divergence:
        return
    summarised = verdict.divergence is not None and compacted(old.prompt, request.prompt)
    shared = overlap(Pair(old, request, actual.ruler, read_part), kin)
    if summarised and verdict.divergence and verdict.divergence.index >= request.prompt.head:
        verdict.faults = (faults.compaction(verdict.divergence.path),)
        return
    if not shared.end and not shared.within:
        verdict.baseline = verdict.divergence = None
        return
    if read and not shared.edits and not shared.within and actual.position >= shared.new_end and _marked(verdict):
        return
    ruler = baseline.ruler()
    if _marked(verdict) and actual.position <= common_prefix(old.prompt.keys, request.prompt.keys):
        ruler = ruler.anchored(actual.position, read)
    entry = cache.stored(old, shared.end) if old.route.rules.matcher == request.route.rules.matcher else None
    if shared.forked and _marked(verdict) and old.prompt.breakpoints:
        # Where the log began after the fork point, the entry there is unknown.
        end = entry.position if entry else min(old.prompt.head, shared.end)
        if all(edit.old.stop <= end for edit in shared.edits):
            shared.end, shared.new_end, shared.within = end, shared.new_end - shared.end + end, 0
    reusable = _reusable(verdict, shared, ruler, actual)
    earlier = baseline.baseline.digest if baseline.baseline else None
    miss = Miss(request, old, kin, shared, ruler, read, reusable, entry, same_scope, verdict.gap, earlier)
    found = _faults(miss, predicted, actual.usage)
    if found:
        verdict.faults, verdict.shared_end = found, shared.new_end
        verdict.baseline_end, verdict.shared_chars = shared.end, shared.within
        verdict.lost_tokens = max(miss.reusable - read, 0)


def _read_up_to_new_content(old: Digest, new: Digest, index: int, actual: Reading) -> bool:
    """The commonest case of all, settled without aligning anything: one more question under the same prompt."""
    blocks = new.prompt.blocks
    return (
        actual.position == index == new.prompt.head == len(blocks) - 1 == len(old.prompt.blocks) - 1
        and set(blocks[index].edges).isdisjoint(old.prompt.blocks[index].edges)
        and actual.ruler.at(index) - actual.usage.cache_read <= NOISE
    )


def _marked(verdict: Verdict) -> bool:
    return verdict.digest.route.rules.matcher == "breakpoints"


def _reusable(verdict: Verdict, shared: Overlap, ruler: Ruler, actual: Reading) -> int:
    tokens = shared.tokens(ruler, verdict.digest.prompt)
    if not ruler.exact(shared.end):
        tokens = min(tokens, actual.ruler.at(shared.new_end, shared.within))
    step = verdict.digest.route.rules.step
    return min(tokens, actual.usage.prompt) // step * step


def _faults(miss: Miss, predicted: Reading, usage: Usage) -> tuple[Fault, ...]:
    request, read, shared = miss.request, miss.read, miss.overlap
    rules = request.route.rules
    if miss.reusable < rules.minimum and not (miss.marked and miss.entry):
        outgrown = miss.kin == Kinship.HISTORY and usage.cache_write
        return () if outgrown else _too_short(miss)
    if miss.reusable - read <= NOISE:
        return ()
    reaches_end = predicted.position >= shared.new_end and not shared.within and predicted.entry
    expected = miss.reusable if reaches_end else predicted.usage.cache_read
    behind: tuple[Fault, ...] = ()
    if miss.reusable - expected > NOISE:
        if found := _foreseen(miss, expected):
            # A marker that leaves a short tail uncovered is not why the long prefix ahead of it was missed.
            if read or expected <= miss.reusable / 2 or any(fault.cause not in _OF_MARKERS for fault in found):
                return found
            behind = found
        elif not (miss.marked and _should_have_stored(miss)) and request.home == miss.baseline.home:
            miss.reusable = expected  # no more could have been read
    if miss.reusable - read <= _forgiven(miss) or request.exchange.damage == "cut":
        return behind
    if miss.other_key and not miss.kin:
        return behind  # most likely another tenant's first call
    if fault := next((fault for rule in cache_rules.LAST_RESORTS if (fault := rule(miss))), None):
        return fault, *(other for other in behind if other.cause != fault.cause)
    if read and miss.baseline.outcome.usage is None:
        return ()  # the baseline got no answer that the log holds, so it may never have been cached
    return faults.unexplained(request, read, miss.reusable), *behind


def _forgiven(miss: Miss) -> int:
    """How far a read may trail an unchanged prompt."""
    rules, read = miss.request.route.rules, miss.read
    if not read:
        return NOISE
    estimated = 0 if miss.marked or miss.ruler.exact(miss.overlap.end) else miss.reusable // 4
    # Where the block size is unknown, it may be the largest power of two that divides the read.
    block = min(read & -read, _LARGEST_BLOCK) if rules.step == 1 and "step" in rules.unconfirmed else 0
    return max(NOISE, rules.lag, estimated, block)


def _should_have_stored(miss: Miss) -> bool:
    """The baseline marked the shared prefix, and yet the provider stored nothing."""
    points = [point.position for point in miss.baseline.prompt.breakpoints if point.position <= miss.overlap.end]
    if miss.entry or not points or miss.ruler.at(points[-1]) < miss.request.route.rules.minimum * 1.2:
        return False
    miss.reusable = min(miss.reusable, miss.ruler.at(points[-1]))
    return True


def _too_short(miss: Miss) -> tuple[Fault, ...]:
    points = miss.request.prompt.markers
    repeats = points and (miss.kin == Kinship.HISTORY or points[0].position <= miss.overlap.new_end)
    return (faults.below_minimum(miss.request, miss.reusable),) if repeats and not miss.read else ()


def _foreseen(miss: Miss, expected: int) -> tuple[Fault, ...]:
    """The faults for which the model of the cache itself expects a shortfall, the cause first."""
    placed = [fault for rule in cache_rules.IDENTITY if (fault := rule(miss))]
    if tail := cache_rules.marked_tail_changed(miss):
        placed.append(tail)
    else:
        placed += [fault for fault in miss.overlap.faults if not _logger_did_it(miss, fault)]
    # A read that went well past a change, against expectation, shows that the provider did not mind it.
    placed = [
        fault for fault in placed if miss.read <= max(fault.token or 0, expected) * 1.25 + 2 * NOISE or fault is tail
    ]
    placed.sort(key=lambda fault: fault.token or 0)
    state = [fault for rule in cache_rules.STATE if (fault := rule(miss))]
    found = placed + state
    if placed and state and state[0].cause == "expired":
        token = placed[0].token or 0
        if token - miss.read > miss.reusable - token:  # most was lost ahead of the change
            found = state + placed
    distinct: dict[str, Fault] = {}
    for fault in found:
        distinct.setdefault(fault.summary, fault)
    return tuple(distinct.values())


def _logger_did_it(miss: Miss, fault: Fault) -> bool:
    damage = (miss.baseline.exchange.damage, miss.request.exchange.damage)
    return "cut" in damage or ("sorted" in damage and fault.cause == "key-order")
