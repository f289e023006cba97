"""Which of Claude Code's raw responses answers which request, where no index says.

The names do not match. The evidence is that a request names the response before it, that a response names its model
and reads what the one before it cached, and the files' own times, if copying has not lost them. A pair is made only
when one candidate is left, since a wrong pair would give a wrong diagnosis.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from cachescope.model.body import MISSHAPEN, encode, parse, split

LONGEST_CALL = 1800
_SHORTEST_CALL = 0.05
_PREVIOUS = re.compile(rb'cc_prev_req=([\w-]+)|"previous_message_id"\s*:\s*"([\w-]+)')
_UNREADABLE = (OSError, ValueError, *MISSHAPEN)


class Pair(Struct):
    request: Path | None
    response: Path | None
    started_at: float | None = None
    ended_at: float | None = None
    failed: bool = False


class _Response(Struct, eq=False):
    file: Path
    saved: float = 0
    model: str = ""
    names: tuple[str, ...] = ()
    read: int = 0
    cached: int = 0
    successor: "_Request | None" = None
    request: "_Request | None" = None


class _Request(Struct, eq=False):
    file: Path
    saved: float = 0
    model: str = ""
    user: int = 0
    """A hash of the metadata, which names the session."""
    opening: int | None = None
    """A hash of the first message, or None if the request continues a thread and leaves it out."""
    length: int = 0
    content: int = 0
    """A hash that retries share."""
    previous: _Response | None = None
    response: _Response | None = None


def pairs(
    request_files: Iterable[Path], response_files: Iterable[Path], read: Callable[[Path], bytes]
) -> Iterator[Pair]:
    """Every file once, earlier calls first."""
    responses = sorted((_response(file, read) for file in response_files), key=lambda response: response.saved)
    named = {name: response for response in responses for name in response.names}
    requests = sorted((_request(file, read, named) for file in request_files), key=lambda request: request.saved)
    timed = _times_hold(requests, responses)
    last_tries = {request.content: request for request in requests}
    tries = [request for request in requests if last_tries[request.content] is request]
    candidates = _candidates(tries, responses, timed)
    while sum(_settle(response, found) for response, found in candidates.items() if not response.request):
        pass
    in_doubt = {request for response, found in candidates.items() if not response.request for request in found}
    for request in requests if timed else _in_chain_order(requests):
        answer = request.response
        started, ended = (request.saved, answer.saved if answer else None) if timed else (None, None)
        yield Pair(
            request.file, answer.file if answer else None, started, ended, not answer and request not in in_doubt
        )
    for response in responses:
        if not response.request:
            yield Pair(None, response.file, response.saved if timed else None)


def _response(file: Path, read: Callable[[Path], bytes]) -> _Response:
    response = _Response(file)
    with suppress(*_UNREADABLE):
        response.saved, response.names = file.stat().st_mtime, (file.name.partition(".")[0],)
        message = parse(read(file))
        response.model, response.names = _family(message["model"]), (*response.names, str(message["id"]))
        response.read = int(message["usage"]["cache_read_input_tokens"])
        response.cached = response.read + int(message["usage"]["cache_creation_input_tokens"])
    return response


def _request(file: Path, read: Callable[[Path], bytes], named: dict[str, _Response]) -> _Request:
    request = _Request(file, content=hash(file))
    with suppress(*_UNREADABLE):
        request.saved = file.stat().st_mtime
        body: dict[str, Any] = split(read(file))
        system, messages = body.get("system") or [], body["messages"]
        links = encode([system[:1], body.get("thread"), body.get("diagnostics")])
        names = [(by_request or by_message).decode() for by_request, by_message in _PREVIOUS.findall(links)]
        request.previous = next((named[name] for name in names if name in named), None)
        if request.previous:
            request.previous.successor = request
        request.model, request.user, request.length = (
            _family(body["model"]),
            hash(encode(body.get("metadata"))),
            len(messages),
        )
        request.content = hash(encode([body["model"], body.get("metadata"), body.get("thread"), system[1:], messages]))
        if b'"continue"' not in encode(body.get("thread")):
            content = parse(messages[0])["content"]
            request.opening = hash(
                content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
            )
    return request


def _family(model: str) -> str:
    return re.sub(r"^.*(?=claude)|(-\d{8}|-latest|\[|@).*$", "", model)


def _times_hold(requests: list[_Request], responses: list[_Response]) -> bool:
    """A copy writes the files all at once, or in the order of their names."""
    if not requests or not responses or responses[-1].saved - requests[0].saved < _SHORTEST_CALL:
        return False
    return all(request.saved >= request.previous.saved for request in requests if request.previous)


def _candidates(requests: list[_Request], responses: list[_Response], timed: bool) -> dict[_Response, list[_Request]]:
    by_model: dict[str, list[_Request]] = defaultdict(list)
    by_opening: dict[tuple[int, int | None], list[_Request]] = defaultdict(list)
    by_cached: dict[int, list[_Request]] = defaultdict(list)
    for request in requests:
        by_model[request.model].append(request)
        by_opening[request.user, request.opening].append(request)
        if request.previous and request.previous.cached:
            by_cached[request.previous.cached].append(request)
    candidates = {}
    for response in responses:
        pool, after = by_model[response.model], response.successor
        if after and after.opening is not None:  # the next request repeats this one, and adds to it
            earlier = [request for request in by_opening[after.user, after.opening] if request.length < after.length]
            longest = max((request.length for request in earlier), default=0)
            pool = [request for request in earlier if request.length == longest] or pool
        if timed:
            start = bisect_left(pool, response.saved - LONGEST_CALL, key=lambda request: request.saved)
            pool = pool[start : bisect_right(pool, response.saved, key=lambda request: request.saved)]
        hits = [request for request in by_cached[response.read] if request in pool]
        candidates[response] = [
            request
            for request in hits or pool
            if request.model == response.model
            and request.previous is not response
            and (not after or after.user == request.user)
        ]
    return candidates


def _settle(response: _Response, candidates: list[_Request]) -> bool:
    candidates[:] = [request for request in candidates if not request.response]
    if len(candidates) == 1:
        response.request, candidates[0].response = candidates[0], response
    return len(candidates) == 1


def _in_chain_order(requests: list[_Request]) -> list[_Request]:
    ordered: dict[_Request, None] = {}
    for request in sorted(requests, key=lambda request: request.length):
        chain: dict[_Request, None] = {}
        link: _Request | None = request
        while link and link not in ordered and link not in chain:
            chain[link] = None
            link = link.previous.request if link.previous else None
        ordered |= dict.fromkeys(reversed(chain))
    return list(ordered)
