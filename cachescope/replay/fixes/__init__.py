"""Mechanical fixes. Each one proposes drafts, and the sandbox says which of them helps."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from cachescope.diagnosis.verdict import Fault
from cachescope.replay.draft import Draft, ReplayError, as_described
from cachescope.replay.fixes import content, markers, settings, volatile
from cachescope.replay.trial import Trial

Fix = Callable[[Draft, Fault], Iterator[Draft]]

FIXES: dict[str, tuple[Fix, ...]] = {
    "volatile-value": (volatile.move_value, content.keep_history, markers.split),
    "system-edited": (volatile.move_edit,),
    "whitespace": (content.restore_spelling,),
    "key-order": (content.restore_spelling,),
    "tools-reordered": (content.sort_tools,),
    "tools-changed": (content.fix_tools,),
    "thinking-dropped": (content.keep_history,),
    "history-trimmed": (content.keep_history,),
    "history-edited": (content.keep_history,),
    "no-breakpoint": (markers.place,),
    "misplaced-breakpoint": (markers.place,),
    "lookback": (markers.bridge,),
    "expired": (settings.longer_lifetime,),
    "concurrent": (settings.wait,),
    "model-changed": (settings.same_model,),
    "setting-changed": (settings.same_setting,),
    "scope-changed": (settings.same_scope,),
}
_ROUNDS = 6


def mend(start: Trial, predict: Callable[[Draft], Trial]) -> Trial | None:
    """Mends the cause, and then each fault that was hidden behind it. None if nothing reads more than before."""
    best = current = start
    for _ in range(_ROUNDS):
        fault, tried = current.request.fault, []
        if fault is None:
            break
        for fix in FIXES.get(fault.cause, ()):
            with suppress(ReplayError), as_described():
                tried += [predict(draft) for draft in fix(current.draft, fault) if not draft.same_as(current.draft)]
        if not tried:
            break
        current = max(tried, key=_merit)
        best = max(best, current, key=_merit)
    return None if best is start else best


def _merit(trial: Trial) -> tuple[int, bool]:
    usage = trial.request.usage
    return usage.cache_read if usage else -1, trial.result == "hit"
