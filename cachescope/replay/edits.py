"""What a person can change by hand. Each function gives a new draft, or raises ReplayError."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from cachescope import apis
from cachescope.apis.markers import markable
from cachescope.model.body import Json, parse
from cachescope.model.display import clip, duration, ttl_name, ttl_seconds
from cachescope.replay import bodies
from cachescope.replay.draft import SIDES, TOP_LEVEL, Draft, ReplayError, Request, Side


def block_source(request: Request, index: int) -> str:
    """A block as it is edited: its text, or its JSON where it is no string."""
    value = bodies.get(request.body(), request.prompt.path(index))
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def twins(draft: Draft, side: Side, index: int) -> dict[Side, int]:
    """A block, and the one that stands for it in the other request: an equal one, or else the one in its place."""
    other: Side = "baseline" if side == "request" else "request"
    ours, theirs = draft.side(side).prompt, draft.side(other).prompt
    block, section = ours.blocks[index], ours.section(index)
    place = index - ours.span(section).start + theirs.span(section).start
    equal = [at for at, key in enumerate(theirs.keys) if key == block.key]
    if equal:
        return {side: index, other: min(equal, key=lambda at: abs(at - place))}
    alike = place in theirs.span(section) and theirs.blocks[place].kind == block.kind
    return {side: index, other: place} if alike else {side: index}


def edit_block(draft: Draft, blocks: dict[Side, int], source: str) -> Draft:
    first = next(iter(blocks))
    step = f"Edit {draft.side(first).prompt.path(blocks[first])} in {_whom(list(blocks))}"
    for side, index in blocks.items():
        request = draft.side(side)
        body, path = request.body(), request.prompt.path(index)
        bodies.put(body, path, source if isinstance(bodies.get(body, path), str) else _json(source))
        draft = draft.with_side(side, request.with_body(body))
    return draft.after(step)


def toggle_marker(draft: Draft, blocks: dict[Side, int]) -> Draft:
    """The first block decides whether markers come or go."""
    first, index = next(iter(blocks.items()))
    path, removing = draft.side(first).prompt.path(index), _marker_at(draft.side(first), index) is not None
    for side, index in blocks.items():
        request = draft.side(side)
        markers, held = request.markers, _marker_at(request, index)
        if removing:
            markers = {position: ttl for position, ttl in markers.items() if position != held}
        elif held is None:
            markers = with_marker(request, markers, _markable(request, index))
        draft = draft.with_side(side, request.marked(markers))
    return draft.after(f"{'Remove the marker on' if removing else 'Mark'} {path} in {_whom(list(blocks))}")


def move_marker(draft: Draft, blocks: dict[Side, int]) -> Draft:
    """Brings the nearest marker to a block."""
    first, index = next(iter(blocks.items()))
    path = draft.side(first).prompt.path(index)
    for side, index in blocks.items():
        request = draft.side(side)
        markers, target, end = request.markers, _markable(request, index), len(request.prompt.blocks)
        if not markers:
            raise ReplayError(f"The {side} has no marker to move.")
        ttl = markers.pop(min((abs((position or end) - target), position) for position in markers)[1])
        draft = draft.with_side(side, request.marked(markers | {target: ttl}))
    return draft.after(f"Move a marker to {path} in {_whom(list(blocks))}")


def with_marker(request: Request, markers: dict[int, int], position: int) -> dict[int, int]:
    """One more marker. It lasts as long as the next one, since a longer lifetime may not follow a shorter."""
    later = [ttl for at, ttl in markers.items() if at == TOP_LEVEL or at >= position]
    default = min(markers.values(), default=request.digest.lifetime or 0)
    return markers | {position: max(later, default=default)}


def _marker_at(request: Request, index: int) -> int | None:
    origins = {point.position: point.origin for point in request.prompt.breakpoints}
    return {"explicit": index + 1, "automatic": TOP_LEVEL}.get(origins.get(index + 1, ""))


def _markable(request: Request, index: int) -> int:
    if request.rules.matcher != "breakpoints":
        raise ReplayError(f"{request.digest.route.model} caches any prefix, and takes no markers.")
    if not markable(request.digest, index):
        raise ReplayError(f"{request.prompt.path(index)} cannot take a marker.")
    return index + 1


def set_ttl(draft: Draft, ttl: int) -> Draft:
    def change(request: Request) -> Request:
        rules = request.rules
        if ttl not in rules.ttls:
            offer = " or ".join(map(ttl_name, rules.ttls)) or "no lifetime to choose"
            raise ReplayError(f"{request.digest.route.model} offers {offer}.")
        if ttl not in request.digest.ttls:
            raise ReplayError(f"Only the Responses API offers {ttl_name(ttl)}.")
        if rules.implicit:
            request = _with_setting(request, "prompt_cache_options.ttl", ttl_name(ttl))
        elif not request.markers:
            raise ReplayError("A lifetime belongs to a marker, and there is none yet.")
        return request.marked(dict.fromkeys(request.markers, ttl))

    return draft.each(change).after(f"Ask for a {ttl_name(ttl)} lifetime")


def set_model(draft: Draft, model: str, sides: Sequence[Side] = SIDES) -> Draft:
    for side in sides:
        draft = draft.with_side(side, with_model(draft.side(side), model))
    return draft.after(f"Use {clip(model, 40)} in {_whom(sides)}")


def with_model(request: Request, model: str) -> Request:
    old = request.digest.options.model
    if old and request.body().get("model") != old and f"/{old}" in request.url:
        return replace(request, url=request.url.replace(f"/{old}", f"/{quote(model, safe=':@%')}"))
    return _with_setting(request, "model", model)


def set_setting(draft: Draft, assignment: str, sides: Sequence[Side] = SIDES) -> Draft:
    """`NAME=VALUE`, where the value is JSON or a plain word. With no value, the setting is removed."""
    name, equals, text = (piece.strip() for piece in assignment.partition("="))
    if not (name and equals):
        raise ReplayError('A setting looks like reasoning.effort=low or tool_choice={"type": "auto"}.')
    if name == "model" and text:
        return set_model(draft, text.strip('"'), sides)
    value: Any
    try:
        value = _json(text) if text else None
    except ReplayError:
        if text[0] in '{["':
            raise
        value = text
    for side in sides:
        draft = draft.with_side(side, _with_setting(draft.side(side), name, value))
    return draft.after(f"{f'Set {name} to {clip(text, 30)}' if text else f'Remove {name}'} in {_whom(sides)}")


def settings_of(request: Request) -> Json:
    """The body without its prompt."""
    shape, body = apis.SHAPES[request.api], request.body()
    for field in shape.HEAD + shape.HISTORY:
        bodies.put_setting(body, field, None)
    return body


def set_gap(draft: Draft, gap: float | None) -> Draft:
    return replace(draft, gap=gap).after(f"Send the request {timing(gap)}")


def timing(gap: float | None) -> str:
    if gap is None:
        return "once the baseline is cached"
    return f"{duration(gap)} after the baseline" if gap else "together with the baseline"


def parse_gap(text: str) -> float | None:
    """`ready`, or seconds with an optional unit."""
    if text.strip() == "ready":
        return None
    seconds = ttl_seconds(text.strip()) if text.strip()[-1:].isalpha() else ttl_seconds(f"{text.strip()}s")
    if seconds is None or seconds > 30 * 86_400:
        raise ReplayError("A gap looks like 90s, 6m or 2h. 0 sends both at once, and `ready` waits for the cache.")
    return float(seconds)


def _with_setting(request: Request, name: str, value: Any) -> Request:
    body = request.body()
    bodies.put_setting(body, name, value)
    return request.with_body(body)


def _json(text: str) -> Any:
    try:
        return parse(text)
    except (ValueError, RecursionError) as error:
        raise ReplayError(f"That is not JSON: {error}.") from error


def _whom(sides: Sequence[Side]) -> str:
    return "both" if len(sides) == 2 else f"the {sides[0]}"
