"""From a request in a log to the draft that repeats it."""

from typing import Any

from cachescope import apis
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine import texts
from cachescope.engine.digest import Digester
from cachescope.model.body import Json, encode, parse, whole
from cachescope.model.digest import Digest
from cachescope.model.display import duration
from cachescope.model.prompt import Run
from cachescope.replay.draft import Draft, ReplayError, Request

_LINKS = (
    "previous_response_id",
    "previous_interaction_id",
    "conversation",
    "thread",
    "cachedContent",
    "cached_content",
)
_WEBSOCKET_FIELDS = ("type", "stream_id", "generate")


def logged_draft(verdict: Verdict, digester: Digester) -> Draft:
    """Raises LogError where the log does not hold what was sent."""
    baseline, gap = verdict.baseline, verdict.gap
    request = _request(verdict.digest, digester)
    if baseline is None:
        return Draft(request, request, notes=("No earlier request shares this prompt, so it is sent twice.",))
    # An explicit cache is no call to a model. What it held is in the request now.
    first = request if baseline.digest.outcome.stored is not None else _request(baseline.digest, digester)
    draft = Draft(first, request, 0.0 if verdict.cause == "concurrent" else gap if verdict.cause == "expired" else None)
    if draft.gap is None and verdict.faults and gap and baseline.lifetime and gap > baseline.lifetime:
        draft = draft.noting(
            f"In the log it came {duration(gap)} after a baseline that lasts {duration(baseline.lifetime)}. "
            "The trial does not wait, unless you set that gap."
        )
    if verdict.digest.options.parent or baseline.digest.options.parent:
        draft = draft.noting("History that the provider had stored is sent in full.")
    if "cut" in (verdict.exchange.damage, baseline.exchange.damage):
        draft = draft.noting("The logger cut this prompt short, so the trial is smaller than the real call.")
    return draft


def _request(digest: Digest, digester: Digester) -> Request:
    exchange = digest.exchange
    if digest.chain_broken:
        raise ReplayError(f"{exchange.place}: the request continues a history that the log does not hold.")
    body = texts.request_body(digest)
    if body is None or not digest.prompt.blocks:
        raise ReplayError(f"{exchange.place}: the log holds no prompt to replay. `cachescope run` records them.")
    if digest.api == "gemini-cache":
        raise ReplayError(f"{exchange.place}: this call makes an explicit cache. Replay a call that uses it.")
    if body.get("type") == "response.create":
        body = {name: value for name, value in body.items() if name not in _WEBSOCKET_FIELDS}
    if digest.api == "anthropic" and body.get("max_tokens") is None:
        body["max_tokens"] = 1024  # the API requires it, and some loggers leave it out
    if digest.options.parent:
        body = _unchained(digest, body)
    return Request(exchange.url, exchange.headers, encode(body), digester)


def _unchained(digest: Digest, body: Json) -> Json:
    """A body that stands alone. A stored history could be neither edited nor kept apart from other trials."""
    shape, history = apis.SHAPES[digest.api], []
    body = {name: value for name, value in body.items() if name not in _LINKS}
    for run in digest.prompt.runs:
        if run.field in shape.HISTORY:
            value = _value(digest, run) if run.origin else body[run.field]
            history += value if isinstance(value, list) else [_as_message(digest.api, value)]
        elif run.origin and run.field in shape.HEAD:
            body[run.field] = _value(digest, run)
    return body | {shape.HISTORY[0]: history}


def _value(digest: Digest, run: Run) -> Any:
    assert run.origin
    if run.reply:
        return [parse(item) for item in texts.reply_slices(apis.SHAPES[digest.api], run.origin)]
    return whole(run.origin.load().request or {}).get(run.field, [])


def _as_message(api: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if api == "interactions":
        return {"type": "user_input", "content": [{"type": "text", "text": value}]}
    return {"role": "user", "parts": [{"text": value}]} if api == "gemini" else {"role": "user", "content": value}
