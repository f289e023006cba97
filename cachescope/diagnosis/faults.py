"""The wording of faults that can be found both from bodies and from usage alone."""

from cachescope.diagnosis.verdict import Fault
from cachescope.model.digest import Digest
from cachescope.model.display import clip, duration, ttl_name

_SCOPE_FIXES = {
    "credential": "Keep each conversation on one key or workspace. Tenants should keep their separate caches.",
    "workspace": "Keep each conversation in one workspace. Tenants should keep their separate caches.",
    "account": "Keep each conversation in one account or project. Tenants should keep their separate caches.",
    "host": "Keep each conversation on one host and region.",
    "upstream": "Pin the upstream, or send a session id so that the router sticks to one.",
    "cache key": "Use one cache key for the whole conversation.",
    "user": "Send the same user id for the whole conversation.",
}


def marker_name(request: Digest) -> str:
    if request.api == "converse":
        return "a cachePoint"
    return "a prompt_cache_breakpoint" if request.route.rules.implicit else "a cache_control marker"


def model_changed(old: str, new: str) -> Fault:
    fix = "Each model has its own cache. Stay on one model, or hand the other a short brief instead of the history."
    return Fault("model-changed", "The model changes during a conversation", f"{old} → {new}", fix, "model", token=0)


def scope_changed(name: str, old: str | None, new: str | None) -> Fault:
    shown = name in ("host", "upstream")
    detail = f"{old or 'none'} → {new or 'none'}" if shown else f"The earlier call had another {name}"
    return Fault(
        "scope-changed", f"The {name} changes during a conversation", detail, _SCOPE_FIXES[name], name, token=0
    )


def setting_changed(name: str, old: str, new: str) -> Fault:
    fix = f"Keep {name} the same on every call that shares this prefix."
    if name == "images":
        fix = "The first image in a conversation costs one rewrite of its history. Keep it in the history afterwards."
    return Fault("setting-changed", f"The {name} setting changes", f"{clip(old, 60)} → {clip(new, 60)}", fix, name)


def expired(request: Digest, idle: float, ttl: int) -> Fault:
    rules = request.route.rules
    longer = next((offered for offered in rules.ttls if offered >= idle), None)
    if longer:
        fix = f"A {ttl_name(longer)} lifetime would have lasted, at a higher price for writes. "
        fix += "`cachescope plan` says whether it pays." if longer in request.ttls else "Only the Responses API has it."
    elif rules.ttls:
        fix = "No lifetime on offer lasts this long. Accept the rewrite, or compact the history before a long pause."
    elif request.route.vendor == "openai" and ttl < 1800:
        fix = 'Send related calls closer together, or ask for prompt_cache_retention "24h" on a model that has it.'
    else:
        fix = "Send related calls closer together. This provider's implicit cache has no lifetime to choose."
    usual = "usually lasts" if "lifetime" in rules.unconfirmed or not rules.ttls else "lasts"
    detail = f"The prefix was last used {duration(idle)} earlier, and {usual} {duration(ttl)}"
    return Fault("expired", f"Idle for longer than {duration(ttl)}", detail, fix)


def below_minimum(request: Digest, tokens: int) -> Fault:
    minimum = request.route.rules.minimum
    detail = f"It has about {tokens:,} tokens, and {request.route.model} caches nothing under {minimum:,}"
    fix = (
        f"The marker does nothing yet. Grow the stable prefix past {minimum:,} tokens, "
        "or use a model with a lower minimum."
    )
    return Fault("below-minimum", "The marked prefix is too short to cache", detail, fix)


def compaction(path: str | None = None) -> Fault:
    fix = "Nothing to mend. A marker on the last system block keeps the tools and system prompt cached across it."
    return Fault("compaction", "The history is replaced by a summary", "The summary starts a new prefix", fix, path)


def provider_edit(edits: tuple[str, ...]) -> Fault:
    detail = f"The response reports {', '.join(dict.fromkeys(edits))}"
    if all("thinking" in edit for edit in edits):
        fix = 'Keep reasoning in the prompt: clear_thinking with keep "all", and an unchanged prefix ahead of it.'
        return Fault("thinking-dropped", "The provider strips earlier reasoning", detail, fix)
    fix = "Raise the trigger and set clear_at_least, so that the server clears rarely and in large steps."
    return Fault("history-trimmed", "Context editing clears earlier results", detail, fix)


def unexplained(request: Digest, read: int, reusable: int) -> Fault:
    detail = f"It read {read:,} of the {reusable:,} tokens that it repeats"
    if request.exchange.started_at is None:
        detail += ". The log has no times, so an expiry cannot be ruled out"
    if not request.route.rules.best_effort:
        fix = (
            "Nothing in the request is at fault. If it recurs, "
            "check whether a gateway rewrites requests or switches accounts."
        )
    elif request.route.vendor == "openai" and not request.options.cache_key:
        fix = "Not your fault: this cache is best effort. A prompt_cache_key for each shared prefix improves the odds."
    else:
        fix = "Not your fault: this cache is best effort, and some misses are normal."
    return Fault("unexplained", "The provider missed an unchanged prefix", detail, fix)
