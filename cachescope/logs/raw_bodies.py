"""Claude Code's raw bodies (`OTEL_LOG_RAW_API_BODIES=file:FOLDER`): one file for each request and each response."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from cachescope.logs import pairing
from cachescope.logs.call import Call, failure
from cachescope.logs.entries import changed, explain
from cachescope.logs.storage import whole
from cachescope.logs.times import moment
from cachescope.model.body import decode, split
from cachescope.model.exchange import Bodies, Record, Skipped

_REQUEST, _RESPONSE, _INDEX = ".request.json", ".response.json", "index.jsonl"
_UNANSWERED = failure("no response was saved, so the call failed or was cancelled")


class _Indexed(Struct):
    request_file: str | None = None
    response_file: str | None = None
    timestamp: str | float | None = None
    query_source: str | None = None


_decoder = msgspec.json.Decoder(_Indexed)


def separate(files: list[Path]) -> tuple[list[list[Path]], list[Path]]:
    """The files of each such folder, and all other files. Requests with no response among them are bare bodies."""
    folders = defaultdict(list)
    for file in files:
        if file.name.endswith((_REQUEST, _RESPONSE)) or file.name == _INDEX:
            folders[file.parent].append(file)
    found = [group for group in folders.values() if any(file.name.endswith(_RESPONSE) for file in group)]
    taken = {file for group in found for file in group}
    return found, [file for file in files if file not in taken]


def read(files: list[Path], advance: Callable[[int], None]) -> Iterator[Record | Skipped]:
    requests = {file.name: file for file in files if file.name.endswith(_REQUEST)}
    responses = {file.name: file for file in files if file.name.endswith(_RESPONSE)}
    for row in _index(files):
        if isinstance(row, Skipped):
            yield row
        elif row.response_file in responses and (row.request_file in requests or not row.request_file):
            request, response = requests.pop(row.request_file or "", None), responses.pop(row.response_file)
            yield from _records(request, response, advance, partial(_indexed, row, request))
    for name in [name for name in requests if name.removesuffix(_REQUEST) + _RESPONSE in responses]:
        yield from _records(requests.pop(name), responses.pop(name.removesuffix(_REQUEST) + _RESPONSE), advance)
    for pair in pairing.pairs(requests.values(), responses.values(), _text):
        yield from _records(pair.request, pair.response, advance, partial(_paired, pair))


def _index(files: list[Path]) -> Iterator[_Indexed | Skipped]:
    for file in files:
        try:
            lines = _text(file).split(b"\n") if file.name == _INDEX else []
        except OSError as error:
            yield Skipped(str(file), None, explain(error))
            continue
        for number, line in enumerate(lines, 1):
            try:
                yield from [decode(line, _decoder)] if line.strip() else ()
            except (ValueError, RecursionError):
                yield Skipped(str(file), number, "the row is cut short or is not the index's")


def _indexed(row: _Indexed, request: Path | None, call: Call) -> None:
    """The index is written when a call ends. Unless the files have been copied, a request's own time is its start."""
    call.started_at = call.ended_at = moment(row.timestamp)
    if request and call.ended_at and 0 < call.ended_at - (saved := request.stat().st_mtime) < pairing.LONGEST_CALL:
        call.started_at = saved
    call.tags = {"query_source": row.query_source} if row.query_source else {}


def _paired(pair: pairing.Pair, call: Call) -> None:
    call.started_at, call.ended_at = pair.started_at, pair.ended_at
    if pair.failed:
        call.response = _UNANSWERED


def _records(
    request: Path | None,
    response: Path | None,
    advance: Callable[[int], None],
    finish: Callable[[Call], None] | None = None,
) -> Iterator[Record | Skipped]:
    """Files are not written atomically. Where one of a pair is torn, the other still counts."""
    call, kept = Call(request=None), []
    for file in (request, response):
        try:
            if file:
                text = _text(file)
                advance(len(text))
                body = split(text)
                call.request, call.response = (body, None) if file is request else (call.request, text)
            kept.append(file)
        except (OSError, ValueError, RecursionError) as error:
            yield Skipped(
                str(file), None, "the JSON is cut short or broken" if isinstance(error, ValueError) else explain(error)
            )
            kept.append(None)
    if source := kept[0] or kept[1]:
        try:
            if finish:
                finish(call)
            request, response = (file and file.absolute() for file in kept)
            yield call.record(str(source), 1, partial(_load, request, response, None if response else call.response))
        except (OSError, ValueError) as error:
            yield Skipped(str(source), None, explain(error))


def _load(request: Path | None, response: Path | None, stand_in: bytes | None) -> Bodies:
    try:
        return Bodies(split(_text(request)) if request else None, _text(response) if response else stand_in)
    except (OSError, ValueError) as error:
        raise changed(str(request or response)) from error


def _text(file: Path) -> bytes:
    return whole(file).removeprefix(BOM_UTF8)
