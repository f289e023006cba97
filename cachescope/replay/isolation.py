"""What is done to a pair on its way to a real server: a cache of its own, and as little output as possible."""

from cachescope.apis.content import fingerprint, inner
from cachescope.model.prompt import Block, Prompt, common_prefix
from cachescope.replay import bodies
from cachescope.replay.draft import Draft, Request, as_described

NONCE = "cachescope-nonce"
"""Stands in a body until it is sent, when each run puts a fresh value of the same length in its place."""

_OPENAI_LEAST = 16
_THINKING_NOTE = (
    "Thinking blocks are dropped from both requests: this model rejects them once the prompt before them has changed."
)


def isolated(draft: Draft) -> Draft:
    """The pair as it goes on the wire, but for NONCE."""
    field = _key_field(draft.request)
    if field and field == _key_field(draft.baseline):
        apart = draft.each(lambda request: _with_key(request, field))
        note = f"A fresh {field} keeps each run apart."
    else:
        # The same blocks get the nonce in both requests, so that what they share is still shared.
        first = {_identity(block) for request in draft.pair for block in _openers(request)}
        apart = draft.each(lambda request: _with_nonce(request, first))
        note = "A nonce at the start of the prompt keeps each run apart."
    return without_bound_thinking(apart.noting(note), draft).each(_for_the_wire)


@as_described()
def without_bound_thinking(draft: Draft, original: Draft) -> Draft:
    known = [request.prompt for request in original.pair]
    if not any(request.rules.binds_thinking and _unbound(request.prompt, known) for request in draft.pair):
        return draft
    return draft.each(_without_thinking).noting(_THINKING_NOTE)


def _unbound(prompt: Prompt, known: list[Prompt]) -> bool:
    """A thinking block follows a prefix that the provider has not seen."""
    last = max((index for index, block in enumerate(prompt.blocks) if block.kind == "thinking"), default=0)
    return not any(common_prefix(prompt.keys, other.keys) >= min(last, len(other.keys)) for other in known)


def _without_thinking(request: Request) -> Request:
    body = request.body()
    for place in reversed(list(request.prompt.places())):
        if place.piece.blocks[place.part].kind == "thinking":
            bodies.remove(body, place.path)
    return request.with_body(body)


def _key_field(request: Request) -> str | None:
    """Self-hosted servers get none: some ignore a salt without saying so, and so do gateways."""
    provider = request.digest.route.provider
    if provider in ("openai", "azure") and request.digest.route.vendor == "openai":
        return "prompt_cache_key"
    return "user_id" if provider == "deepseek" and request.api == "chat" else None


def _with_key(request: Request, field: str) -> Request:
    body, options = request.body(), request.digest.options
    own = options.user if field == "user_id" else options.cache_key
    return request.with_body(body | {field: f"{NONCE}-{fingerprint(str(own))}" if own else NONCE})


def _identity(block: Block) -> str | int:
    return block.label if block.kind == "tool" else block.key


def _openers(request: Request) -> list[Block]:
    """The first block that can take a nonce. Where the render order is not known, the first tool and the first text."""
    body, blocks = request.body(), request.prompt.blocks
    able = (blocks[index] for index, part in enumerate(request.parts) if _field(body, part.kind, part.path))
    first = next(able, None)
    if first is None:
        return []
    known = request.digest.route.vendor and "system_first" not in request.rules.unconfirmed
    other = None if known else next((block for block in able if block.kind != first.kind), None)
    return [first, other] if other else [first]


def _field(body: dict[str, object], kind: str, path: str) -> str | None:
    """The string in a block that a nonce can open. A built-in tool has none."""
    value = bodies.get(body, path) if kind in ("tool", "text") else None
    if isinstance(value, dict) and kind == "tool":
        own = "name" in value and value.get("type") in (None, "custom", "function")
        return f"{path}.description" if own else None
    return path if isinstance(value, str) else None


def _with_nonce(request: Request, first: set[str | int]) -> Request:
    body = request.body()
    for block, part in zip(request.prompt.blocks, request.parts, strict=True):
        if _identity(block) in first and (path := _field(body, part.kind, part.path)):
            text = bodies.get(body, part.path).get("description") if part.kind == "tool" else part.text
            bodies.put(body, path, f"[{NONCE}]\n{text or ''}")
    return request.with_body(body)


def output_cap(request: Request) -> tuple[str, int]:
    """The setting that limits output, and its least value. A thinking budget is in the cache key, so it has to fit."""
    body, api = request.body(), request.api
    thinking = inner(inner(body, "additionalModelRequestFields") if api == "converse" else body, "thinking")
    budget = thinking.get("budget_tokens") or inner(body, "reasoning").get("max_tokens")
    least = budget + 1 if isinstance(budget, int) else 1
    if api == "responses":
        return "max_output_tokens", max(least, _OPENAI_LEAST)
    if api == "chat" and request.digest.route.vendor == "openai":
        return "max_tokens" if "max_tokens" in body else "max_completion_tokens", _OPENAI_LEAST
    if api == "gemini":
        snake = "generation_config" in body
        return "generation_config.max_output_tokens" if snake else "generationConfig.maxOutputTokens", 1
    if api == "interactions":
        return "generation_config.max_output_tokens", 1
    if api == "converse":
        return "inferenceConfig.maxTokens", least
    name = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
    logged = body.get(name)
    return name, min(least, logged) if isinstance(logged, int) and logged >= 0 else least


def _for_the_wire(request: Request) -> Request:
    body = request.body()
    for name in (
        "n",
        "n_predict",
        "background",
        "generationConfig.candidateCount",
        "generation_config.candidate_count",
    ):
        bodies.put_setting(body, name, None)
    bodies.put_setting(body, *output_cap(request))
    if request.api == "chat" and request.digest.options.model:
        body.setdefault("model", request.digest.options.model)  # an Azure deployment is named in the logged URL
    if request.api == "chat" and body.get("stream"):
        bodies.put_setting(body, "stream_options.include_usage", True)
    return request.with_body(body)
