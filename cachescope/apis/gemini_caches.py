"""Gemini's explicit caches: the calls that create, extend and delete `cachedContents`."""

import re
from datetime import datetime
from typing import Any

from cachescope.apis import content, gemini
from cachescope.model.body import Body, Json
from cachescope.model.digest import Options
from cachescope.model.usage import Outcome

NAME = "gemini-cache"
PATH = re.compile(r"/cachedContents(/[\w-]+)?$")
HEAD, HISTORY, ENDS = gemini.HEAD, gemini.HISTORY, gemini.ENDS
parts, assemble = gemini.parts, gemini.assemble


def is_request(body: Body) -> bool:
    return False  # only the URL tells these from generateContent


def is_response(response: Json) -> bool:
    return False


def options(body: Json, url: str) -> Options:
    return Options(model=body.get("model"), settings=gemini.options(body, "").settings, thread=gemini.cache_name(url))


def outcome(response: Json) -> Outcome:
    return Outcome(
        id=gemini.cache_name(response.get("name")),
        model=content.string(response, "model"),
        error=content.error_of(response),
        stored=content.count(content.inner(response, "usageMetadata"), "totalTokenCount"),
        stored_from=_time(response.get("createTime")),
        stored_until=_time(response.get("expireTime")),
    )


def _time(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None


def reply(response: Json) -> list[Any]:
    return []
