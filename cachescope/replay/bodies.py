"""Small changes to a body, in whichever way its API spells them."""

import re
from typing import Any

from cachescope.apis.markers import locate
from cachescope.model.body import Json
from cachescope.replay.draft import Request


def get(body: Json, path: str) -> Any:
    holder, key = locate(body, path)
    return holder[key]


def put(body: Json, path: str, value: Any) -> None:
    holder, key = locate(body, path)
    holder[key] = value


def put_setting(body: Json, name: str, value: Any) -> None:
    """`name` may step into objects with dots. They are made as needed, and None removes the setting."""
    outer, _, inner = name.partition(".")
    if inner:
        holder = body[outer] if isinstance(body.get(outer), dict) else {}
        put_setting(holder, inner, value)
        value = holder or None
    if value is None:
        body.pop(outer, None)
    else:
        body[outer] = value


def remove(body: Json, path: str) -> None:
    """Takes a block out, with whatever that leaves empty."""
    path = re.sub(r"\.(text|content|parts)$", "", path)
    holder, key = locate(body, path)
    del holder[key]
    if holder == []:
        remove(body, path[: path.rindex("[")])


def text_block(api: str, text: str) -> Json:
    if api in ("converse", "gemini"):
        return {"text": text}
    return {"type": "input_text" if api == "responses" else "text", "text": text}


def with_text_after(request: Request, index: int, text: str) -> Request:
    """Adds to the end of the message that a block closes, alike whether its content is a string or a list."""
    body, api, place = request.body(), request.api, request.prompt.place(index)
    if request.prompt.blocks[index].kind == "text" and isinstance(old := get(body, place.path), str):
        put(body, place.path, f"{old}\n\n{text}")
        return request.with_body(body)
    history = body[place.run.field]
    message = history[place.item] if place.run.listed else history
    blocks = message.get("parts" if api == "gemini" else "content")
    if isinstance(blocks, list) and message.get("role") != "tool":
        blocks.append(text_block(api, text))
    else:
        speaker = {"type": "user_input"} if api == "interactions" else {"role": "user"}
        history.insert(place.item + 1, speaker | {"content": [text_block(api, text)]})
    return request.with_body(body)


def with_block_split(request: Request, index: int, offset: int) -> Request:
    """Makes two text blocks of one."""
    body, path = request.body(), request.prompt.path(index)
    text = get(body, path)
    halves = [text_block(request.api, half) for half in (text[:offset], text[offset:])]
    if path.endswith("].text"):
        blocks, at = locate(body, path.removesuffix(".text"))
        blocks[at : at + 1] = halves
    else:
        put(body, path, [{"role": "user", "content": halves}] if path == "input" else halves)
    return request.with_body(body)
