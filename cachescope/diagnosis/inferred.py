"""A cause from usage alone, for sources that keep no request bodies."""

from cachescope.diagnosis import faults
from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.usage import NOISE, Usage

_CAPTURE = "Record the requests with `cachescope run -- COMMAND` to see the text that changed."
_REPORTED = {
    "tools_changed": ("tools-changed", "The tools change during a conversation"),
    "system_changed": ("system-edited", "The system prompt is edited"),
    "messages_changed": ("history-edited", "An earlier message is changed"),
    "input_changed": ("history-edited", "An earlier message is changed"),
    "model_changed": ("model-changed", "The model changes during a conversation"),
}


def infer(verdict: Verdict, usage: Usage, baseline: Verdict, before: Usage) -> None:
    """Each call should read about what the previous one in its chain had cached."""
    verdict.baseline, verdict.read_from = baseline, baseline.digest if usage.cache_read else None
    rules = verdict.digest.route.rules
    cached = before.cache_read + before.cache_write if rules.matcher == "breakpoints" else before.prompt
    reusable = min(cached, usage.prompt) // rules.step * rules.step
    lost = reusable - usage.cache_read
    if "compacted" in verdict.exchange.clues:
        verdict.faults = (faults.compaction(),)
    elif usage.cache_known and lost > NOISE and reusable >= rules.minimum:
        found = _evident(verdict, usage, baseline, before)
        if not found and (not usage.cache_read or lost > rules.lag):
            detail = f"It read {usage.cache_read:,} of the {reusable:,} tokens that the previous call had cached"
            found = [Fault("unexplained", "The cache is rebuilt, and usage alone does not say why", detail, _CAPTURE)]
        if found:
            verdict.faults, verdict.lost_tokens = tuple(found), lost


def _evident(verdict: Verdict, usage: Usage, baseline: Verdict, before: Usage) -> list[Fault]:
    old, new = baseline.digest, verdict.digest
    found = []
    if old.route.model != new.route.model:
        found.append(faults.model_changed(old.route.model, new.route.model))
    if verdict.gap is not None and baseline.lifetime and verdict.gap > baseline.lifetime:
        found.append(faults.expired(new, verdict.gap, baseline.lifetime))
    reported = _REPORTED.get(new.outcome.miss_reason or "")
    if reported and all(fault.cause != reported[0] for fault in found):
        found.append(Fault(*reported, f"The provider reports {new.outcome.miss_reason}", _CAPTURE))
    if new.outcome.edits:
        found.append(faults.provider_edit(new.outcome.edits))
    was, now = old.exchange.clues, new.exchange.clues
    if was.get("effort") != now.get("effort"):
        found.append(faults.setting_changed("effort", was.get("effort", "unset"), now.get("effort", "unset")))
    if found:
        return found
    if "tools" in now:
        return [Fault(*_REPORTED["tools_changed"], f"The log notes {now['tools']} just before", _CAPTURE)]
    if was.get("version") != now.get("version"):
        detail = f"The client went from version {was.get('version')} to {now.get('version')}"
        return [Fault(*_REPORTED["system_changed"], detail, "Finish a long conversation before upgrading the client.")]
    if before.prompt - usage.prompt > max(NOISE, (usage.prompt - usage.cache_read) / 10):
        detail = f"The prompt shrank from {before.prompt:,} to {usage.prompt:,} tokens"
        return [Fault("history-trimmed", "Earlier turns are dropped", detail, _CAPTURE)]
    return []
