"""What the providers answer with a 400: invalid markers, and little else."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cachescope.apis.content import inner
from cachescope.apis.markers import holders
from cachescope.model.body import Json
from cachescope.model.digest import Digest
from cachescope.model.display import ttl_name, ttl_seconds
from cachescope.model.rules import Rules


def objection(request: Digest, body: Json) -> str | None:
    """The first reason for which the provider would reject a request."""
    return next(_objections(request, body), None)


def _objections(request: Digest, body: Json) -> Iterator[str]:
    rules = request.route.rules
    if not request.options.model:
        yield "model: Field required"
    if not request.prompt.blocks:
        yield "The request has no prompt"
    if request.api == "anthropic":
        yield from _output_limit(body)
    if request.route.vendor == "openai":
        yield from _openai(request, body)
    elif request.api == "converse":
        points = [(path, item["cachePoint"]) for path, item in holders(body) if "cachePoint" in item]
        yield from _marker_row(points, "cachePoint", "default", rules)
    elif rules.matcher == "breakpoints":
        yield from _anthropic(request, body)


def _output_limit(body: Json) -> Iterator[str]:
    limit = body.get("max_tokens")
    if not isinstance(limit, int) or limit < 0:
        yield "max_tokens: Field required" if limit is None else "max_tokens: Input should be a whole number"
    thinks = inner(body, "thinking").get("type") == "enabled"
    forced = inner(body, "tool_choice").get("type") in ("any", "tool") or inner(body, "output_config").get("format")
    if limit == 0 and (body.get("stream") or thinks or forced):
        yield "max_tokens: 0 cannot be used with streaming, extended thinking, an output format or a forced tool"


def _anthropic(request: Digest, body: Json) -> Iterator[str]:
    marked = [(path, item) for path, item in holders(body) if item.get("cache_control") is not None]
    for path, item in marked:
        if item.get("type") in ("thinking", "redacted_thinking"):
            yield f"{path}: cache_control cannot be set for thinking blocks"
        if item.get("text") == "":
            yield f"{path}: cache_control cannot be set for empty text blocks"
        if item.get("defer_loading"):
            yield f"{path}: cache_control cannot be set for a tool with defer_loading"
        if "role" in item and request.api == "anthropic":
            yield f"{path}.cache_control: Extra inputs are not permitted"
    blocks = request.prompt.blocks
    sent = (block for run in request.prompt.runs for piece in run.pieces for block in piece.blocks)
    if any(block.kind == "transient" and block.marker is not None for block in sent):
        yield "cache_control is not permitted on a turn-scoped system message"
    markers = [(path, item["cache_control"]) for path, item in marked]
    if body.get("cache_control") is not None:
        if "/invoke" in request.exchange.url:
            yield "cache_control: Extra inputs are not permitted"
        default, last = request.route.rules.lifetime, blocks[-1].marker
        if last is not None and (last or default) != (request.options.automatic or default):
            yield "The top-level cache_control has another ttl than the cache_control on the last block"
        markers.append(("request", body["cache_control"]))
    yield from _marker_row(markers, "cache_control", "ephemeral", request.route.rules)


def _marker_row(markers: list[tuple[str, Any]], name: str, kind: str, rules: Rules) -> Iterator[str]:
    for path, marker in markers:
        if not isinstance(marker, dict) or marker.get("type") != kind:
            yield f"{path}.{name}.type: Input should be '{kind}'"
        yield from _lifetime(f"{path}.{name}", marker, rules.ttls)
    if len(markers) > rules.max_markers:
        yield f"A maximum of {rules.max_markers} blocks with {name} may be provided. Found {len(markers)}."
    ttls = [(path, ttl_seconds(marker.get("ttl")) or rules.lifetime or 0) for path, marker in markers]
    for (_, earlier), (path, later) in pairwise(ttls):
        if later > earlier:
            yield (
                f"{path}.{name}.ttl: a ttl='{ttl_name(later)}' {name} block "
                f"must not come after a ttl='{ttl_name(earlier)}' {name} block"
            )


def _lifetime(path: str, holder: Json, offered: tuple[int, ...]) -> Iterator[str]:
    names = [ttl_name(ttl) for ttl in offered]
    if names and holder.get("ttl") is not None and holder["ttl"] not in names:
        yield f"{path}.ttl: Input should be {' or '.join(map(repr, names))}"


def _openai(request: Digest, body: Json) -> Iterator[str]:
    rules, name = request.route.rules, "prompt_cache_breakpoint"
    for path, item in holders(body):
        if (marker := item.get(name)) is None:
            continue
        if not rules.implicit:
            yield f"{path}.{name} is not supported on {request.route.model}"
        if "." not in path or ".tool_calls" in path or item.get("type") in ("output_text", "refusal"):
            yield f"Unknown parameter: '{path}.{name}'"
        if not isinstance(marker, dict) or marker.get("mode") != "explicit":
            yield f"{path}.{name}.mode: Input should be 'explicit'"
        yield from _lifetime(f"{path}.{name}", marker, rules.ttls)
    options = inner(body, "prompt_cache_options")
    if options.get("mode") not in (None, "implicit", "explicit"):
        yield "prompt_cache_options.mode: Input should be 'implicit' or 'explicit'"
    yield from _lifetime("prompt_cache_options", options, request.ttls)
