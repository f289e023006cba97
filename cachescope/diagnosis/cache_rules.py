"""One rule for each way to miss that no change of content explains."""

from collections.abc import Callable
from dataclasses import dataclass

from cachescope.cache import Entry
from cachescope.cache.breakpoints import reach
from cachescope.diagnosis import faults
from cachescope.diagnosis.baseline import Kinship, last_turn
from cachescope.diagnosis.overlap import Overlap
from cachescope.diagnosis.verdict import Fault
from cachescope.model.digest import Digest
from cachescope.model.display import duration, ttl_name
from cachescope.model.prompt import Section
from cachescope.model.usage import NOISE
from cachescope.tokens.ruler import Ruler


@dataclass
class Miss:
    """A request that read less than it shares with its baseline."""

    request: Digest
    baseline: Digest
    kin: Kinship
    overlap: Overlap
    ruler: Ruler
    """The baseline's."""
    read: int
    reusable: int
    entry: Entry | None
    """The longest entry on the shared prefix."""
    same_scope: bool
    """The two scopes have been seen to share a cache."""
    gap: float | None
    """Seconds since the baseline began."""
    earlier: Digest | None
    """The baseline's own baseline."""

    @property
    def other_key(self) -> bool:
        """Where requests may be signed, a new fingerprint is no proof of a new account. It may still be one."""
        old, new = self.baseline.exchange.credential, self.request.exchange.credential
        return self.request.route.rules.suspects_key and bool(old and new) and old != new

    @property
    def steady_key(self) -> bool:
        """The baseline's credential was used before, so it is no signature."""
        return self.earlier is not None and self.earlier.exchange.credential == self.baseline.exchange.credential

    @property
    def marked(self) -> bool:
        return self.request.route.rules.matcher == "breakpoints"

    @property
    def unread(self) -> Entry | None:
        """The entry, if reading it would have made a difference."""
        entry = self.entry
        return entry if entry and self.ruler.at(min(entry.position, self.overlap.end)) - self.read > NOISE else None

    @property
    def uncovered(self) -> bool:
        """Shared content lies beyond every marker, and a marker there would have been read in time."""
        ends = [point.position for point in self.baseline.prompt.breakpoints if point.position <= self.overlap.end]
        covered = self.ruler.at(max([self.entry.position if self.entry else 0, *ends]))
        in_time = self.gap is None or self.gap <= max(self.request.ttls, default=0)
        shared = self.ruler.at(self.overlap.end, self.overlap.within)
        return self.marked and in_time and shared - max(covered, self.read) > NOISE


Rule = Callable[[Miss], Fault | None]


def model_changed(miss: Miss) -> Fault | None:
    old, new = miss.baseline.route.model, miss.request.route.model
    return faults.model_changed(old, new) if old != new else None


def scope_changed(miss: Miss) -> Fault | None:
    old, new = miss.baseline.scope, miss.request.scope
    changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    workspaces = miss.baseline.exchange.workspace, miss.request.exchange.workspace
    if miss.same_scope or (changed == ["credential"] and workspaces[0] and workspaces[0] == workspaces[1]):
        return None
    return faults.scope_changed(changed[0], old.get(changed[0]), new.get(changed[0])) if changed else None


def setting_changed(miss: Miss) -> Fault | None:
    keyed = miss.request.route.rules.keyed
    prompt = miss.baseline.prompt
    starts: dict[Section, int] = {"tools": 0, "system": prompt.system.start, "history": prompt.head}
    end = miss.overlap.end if not miss.marked else miss.entry.position if miss.entry else 0
    for name in sorted(keyed, key=lambda name: starts[keyed[name]]):
        if starts[keyed[name]] < end and (fault := _changed(miss, name)):
            fault.token = miss.ruler.at(starts[keyed[name]])
            return fault
    return None


def _changed(miss: Miss, name: str) -> Fault | None:
    old, new = (_setting(request, name) for request in (miss.baseline, miss.request))
    if old == new or miss.baseline.route.model != miss.request.route.model:
        return None
    return faults.setting_changed(name, old, new)


def _setting(request: Digest, name: str) -> str:
    if name == "images":
        return "some" if any(block.kind == "media" for block in request.prompt.blocks) else "none"
    return request.settings.get(name) or request.route.rules.defaults.get(name) or "unset"


def no_breakpoint(miss: Miss) -> Fault | None:
    before, now = miss.baseline.prompt.breakpoints, miss.request.prompt.breakpoints
    if miss.marked and not now and (miss.uncovered or miss.unread):
        detail = "The request has no cache marker"
    elif miss.uncovered and not before:
        detail = "The earlier call had no cache marker, so it stored nothing"
    elif miss.uncovered and miss.kin < Kinship.HISTORY and before[-1].position < miss.overlap.end:
        detail = f"The content repeats up to {_last_shared(miss)}, which is past the last marker"
    elif miss.uncovered and before[-1].position < miss.overlap.end and now[-1].position >= miss.overlap.new_end:
        path = miss.baseline.prompt.path(before[-1].position - 1)
        detail = f"The earlier call's last marker was on {path}, short of its end"
    else:
        return None
    fix = f"Put {faults.marker_name(miss.request)} on {_where(miss)}."
    return Fault("no-breakpoint", "Repeated content has no cache marker", detail, fix)


def _last_shared(miss: Miss) -> str:
    return miss.request.prompt.path(max(miss.overlap.new_end - 1 + bool(miss.overlap.within), 0))


def _where(miss: Miss) -> str:
    if miss.overlap.within:
        return f"the repeated start of {_last_shared(miss)}, split off as a block of its own"
    if miss.kin == Kinship.HISTORY:
        prompt = miss.request.prompt
        unmarked = prompt.system and all(point.position != prompt.system.stop for point in prompt.breakpoints)
        return "the newest message of every call" + (", and another on the last system block" if unmarked else "")
    return f"{_last_shared(miss)}, the last block that repeats"


def expired(miss: Miss) -> Fault | None:
    entry, now = miss.unread, miss.request.exchange.started_at
    if not (entry and entry.expired(now) and entry.ttl and now is not None and entry.used_at is not None):
        return None
    return faults.expired(miss.request, now - entry.used_at, entry.ttl)


def concurrent(miss: Miss) -> Fault | None:
    entry, now = miss.unread, miss.request.exchange.started_at
    if not entry or now is None:
        return None
    writer = entry.writer.exchange
    # Where the log has no first byte, all that is known is that the two calls overlapped.
    ready_at = entry.ready_at if writer.first_byte_at else writer.ended_at
    if ready_at is None or now >= ready_at:
        return None
    moment = "began to answer" if writer.first_byte_at else "ended"
    detail = (
        f"It started {duration(ready_at - now)} before the call that writes the entry (line {writer.line}) {moment}"
    )
    fix = "Send one call first, and start the others when its first token arrives."
    return Fault("concurrent", "Calls start before the shared prefix is cached", detail, fix)


def lookback(miss: Miss) -> Fault | None:
    entry, request = miss.unread, miss.request
    if not (miss.marked and entry and entry.readable(request.exchange.started_at)):
        return None
    position = entry.position + miss.overlap.new_end - miss.overlap.end
    later = [point for point in request.prompt.breakpoints if point.position >= position]
    if not later or position <= 0 or any(position in reach(request, point) for point in later):
        return None
    rules = request.route.rules
    detail = (
        f"The next marker is {later[0].position - position} blocks past the entry, "
        f"and looks back {rules.lookback} positions"
    )
    if rules.implicit and later[0].origin == "explicit":
        detail = "An explicit marker reads only an entry at its own position"
    fix = "Keep a marker where the previous call had its last one, as well as on the newest message."
    return Fault("lookback", "The cached prefix is out of the markers' reach", detail, fix)


def longer_ttl(miss: Miss) -> Fault | None:
    entry = miss.unread
    if not (miss.marked and entry and entry.ttl and entry.readable(miss.request.exchange.started_at)):
        return None
    asked = max((point.ttl for point in miss.request.prompt.breakpoints if point.position > entry.position), default=0)
    return faults.setting_changed("ttl", ttl_name(entry.ttl), ttl_name(asked)) if asked > entry.ttl else None


def misplaced_breakpoint(miss: Miss) -> Fault | None:
    before, now = miss.baseline.prompt.breakpoints, miss.request.prompt.breakpoints
    if not (miss.marked and before and now):
        return None
    beyond = next((point for point in before if point.position > miss.overlap.end), None)
    if miss.uncovered and beyond:
        return marker_on_throwaway(miss, beyond.position)
    behind = miss.unread and now[-1].position < miss.unread.position + miss.overlap.new_end - miss.overlap.end
    stays = miss.uncovered and miss.kin == Kinship.HISTORY and now[-1].position < miss.overlap.new_end
    if not (behind or stays):
        return None
    path = miss.request.prompt.path(now[-1].position - 1)
    detail = f"The last marker is on {path}, so what follows is paid in full on every call"
    fix = "Move the last marker to the newest message on every call."
    return Fault("misplaced-breakpoint", "The last marker stays behind as the history grows", detail, fix, path)


def marker_on_throwaway(miss: Miss, position: int) -> Fault:
    path = miss.baseline.prompt.path(position - 1)
    detail = f"The earlier call's marker closed {path}, which this request does not repeat"
    if miss.kin == Kinship.HISTORY:
        fix = (
            "Put the marker on the last block that later calls send unchanged, "
            "ahead of any reminder; or keep the reminder in the history."
        )
    else:
        fix = f"Put {faults.marker_name(miss.request)} on {_where(miss)}."
    return Fault("misplaced-breakpoint", "The marker closes content that is never sent again", detail, fix, path)


def marked_tail_changed(miss: Miss) -> Fault | None:
    """The only edit is to the baseline's newest message, which is a fault in where the marker is."""
    changes, prompt = miss.overlap.edits, miss.baseline.prompt
    if not changes or changes[0].old.start < last_turn(prompt) or miss.overlap.faults[0].cause != "history-edited":
        return None
    beyond = next((point for point in prompt.breakpoints if point.position > changes[0].old.start), None)
    return marker_on_throwaway(miss, beyond.position) if beyond else None


# When the model of the cache foresaw a hit, only these are left.


def provider_edit(miss: Miss) -> Fault | None:
    return faults.provider_edit(miss.request.outcome.edits) if miss.request.outcome.edits else None


def upstream_changed(miss: Miss) -> Fault | None:
    for name, old, new in (
        ("upstream", miss.baseline.outcome.upstream, miss.request.outcome.upstream),
        ("workspace", miss.baseline.exchange.workspace, miss.request.exchange.workspace),
    ):
        if old and new and old != new and miss.kin:
            return faults.scope_changed(name, old, new)
    return None


def key_changed(miss: Miss) -> Fault | None:
    return faults.scope_changed("credential", None, None) if miss.other_key and miss.steady_key else None


def expired_unreported(miss: Miss) -> Fault | None:
    """Some gateways report no writes, so no entry is known. One would not have lasted this long."""
    ttl = max((point.ttl for point in miss.baseline.prompt.breakpoints), default=0)
    if miss.entry or not ttl or miss.gap is None or miss.gap <= ttl:
        return None
    return faults.expired(miss.request, miss.gap, ttl)


def implicit_breakpoint(miss: Miss) -> Fault | None:
    """OpenAI often stores the instructions unasked, but promises only the end of the newest message."""
    points = miss.baseline.prompt.breakpoints
    opening = miss.entry and any(p.position == miss.entry.position and p.origin == "opening" for p in points)
    return marker_on_throwaway(miss, points[-1].position) if opening and points[-1].origin == "implicit" else None


def suspect_setting(miss: Miss) -> Fault | None:
    fault = next((fault for name in miss.request.route.rules.suspects if (fault := _changed(miss, name))), None)
    if fault is None or (miss.request.route.rules.best_effort and not miss.kin):
        return None
    fault.detail += ". The provider does not promise that this is why, but nothing else changed"
    return fault


IDENTITY: tuple[Rule, ...] = (model_changed, scope_changed, setting_changed)
STATE: tuple[Rule, ...] = (no_breakpoint, expired, concurrent, lookback, longer_ttl, misplaced_breakpoint)
LAST_RESORTS: tuple[Rule, ...] = (
    provider_edit,
    upstream_changed,
    key_changed,
    concurrent,
    expired_unreported,
    implicit_breakpoint,
    suspect_setting,
)
