"""A pair as a script that needs no cachescope. Keys come from the environment, and log text is only ever data."""

import json
import os
import shlex
from pprint import pformat
from string import Template
from typing import Literal

from cachescope.logs.secrets import Scrubber
from cachescope.model.body import Json, parse
from cachescope.model.display import visible
from cachescope.replay.destination import Endpoint, Target, destination, endpoint
from cachescope.replay.draft import SIDES, Draft, ReplayError, Request, as_described
from cachescope.replay.edits import timing
from cachescope.replay.isolation import NONCE, isolated
from cachescope.replay.order import server_tools

Language = Literal["python", "curl"]

_SETTLE = 3
"""Seconds for a best-effort cache to store an entry."""

_PYTHON = Template("""\
import json
import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import $sdk

BASE_URL = $base_url
KEY = os.environ[$key_variable]
NONCE = secrets.token_hex(8)  # so that no earlier run has warmed the cache
client = $sdk.$client(base_url=BASE_URL, api_key=KEY, max_retries=0)


def send(name, path, headers, body):
    data = json.dumps(body, separators=(",", ":")).replace($placeholder, NONCE).encode()
    options = {"headers": headers$key_header, "follow_redirects": False}
    answer = client.post(path, cast_to=object, content=data, options=options)
    answer = json.loads(answer) if isinstance(answer, str) else answer
    print(f"{name} {json.dumps(answer.get('usage') or answer.get('usageMetadata'))}\\n", end="")


BASELINE = $baseline

REQUEST = $request

with ThreadPoolExecutor() as pool:
    first = pool.submit(send, "baseline", $baseline_address, BASELINE)
    $wait
    send("request", $request_address, REQUEST)
    first.result()
""")

_CURL = Template("""\
set -eu
base_url=$base_url
key=$${$key_variable:?is not set}
nonce=$$(od -An -N8 -tx1 /dev/urandom | tr -d ' \\n') # so that no earlier run has warmed the cache

# The key is passed on a file descriptor, where other users cannot see it.
send() {
  path=$$1
  shift
  sed "s/$placeholder/$$nonce/g" | curl --silent --show-error --fail-with-body --write-out '\\n' \\
    --header 'content-type: application/json' --header @/dev/fd/3 "$$@" --data-binary @- "$${base_url%/}$$path"
} 3<<KEY
$key_header$$key
KEY

send $baseline_address <<'BODY'$background
$baseline
BODY
$wait
send $request_address <<'BODY'
$request
BODY
wait
""")


@as_described()
def script(draft: Draft, language: Language, target: Target) -> str:
    """Raises ReplayError for a pair that no one client can send."""
    wire = isolated(draft)
    first, second = (endpoint(request) for request in wire.pair)
    if (first.provider, first.sdk) != (second.provider, second.sdk):
        raise ReplayError("The two requests are for different providers, and a script has one client.")
    base_url = destination(draft.request, target).base_url if target.base_url else second.home if first.home else None
    values = {"key_variable": target.key_variable or second.provider.key_variable, "placeholder": NONCE}
    if not (values["key_variable"].isidentifier() and values["key_variable"].isascii()):
        raise ReplayError("--key-env takes the name of an environment variable.")
    variable = None if target.base_url else second.provider.url_variable
    comments = "".join(f"# {visible(line)}\n" for line in _comments(wire, variable, values["key_variable"]))
    if language == "curl":
        return f"#!/bin/sh\n{comments}{_curl(wire, (first, second), base_url, variable, values)}"
    return f"#!/usr/bin/env python3\n# Needs: pip install {second.sdk}\n{comments}" + _python(
        wire, (first, second), base_url, variable, values
    )


def _comments(wire: Draft, url_variable: str | None, key_variable: str) -> list[str]:
    tools = dict.fromkeys(tool for request in wire.pair for tool in server_tools(request))
    return [
        f"Sends a baseline, then the request {timing(wire.gap)}, and prints their usage. Both calls are billed.",
        f"The key comes from {key_variable}{f', and {url_variable} names the server' if url_variable else ''}.",
        *(f"Changed: {step}." for step in wire.steps),
        *wire.notes,
        *([f"The provider may really run: {', '.join(tools)}."] if tools else ()),
    ]


def _body(request: Request) -> Json:
    """Not streamed, so that the usage is easy to find, and without any secret that the log held."""
    body: Json = parse(Scrubber(os.urandom(16)).request(request.data))
    return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}


def _pause(wire: Draft) -> float:
    route = wire.baseline.digest.route
    return wire.gap if wire.gap is not None else _SETTLE * bool(route.rules.best_effort and route.vendor)


def _python(
    wire: Draft, ends: tuple[Endpoint, Endpoint], base_url: str | None, variable: str | None, values: dict[str, str]
) -> str:
    sdk, key_header = ends[1].sdk, ends[1].key_header
    values = {name: repr(value) for name, value in values.items()}
    for side, request, end in zip(SIDES, wire.pair, ends, strict=True):
        values[side] = pformat(_body(request), width=120, sort_dicts=False)
        values[f"{side}_address"] = f"{end.path!r}, {end.headers!r}"
    if variable:
        url = f"os.environ.get({variable!r}) or {base_url!r}" if base_url else f"os.environ[{variable!r}]"
    else:
        url = repr(base_url)
    waits = ["first.result()"] * (wire.gap is None) + [f"time.sleep({_pause(wire):g})"]
    return _PYTHON.substitute(
        values,
        sdk=sdk,
        client="Anthropic" if sdk == "anthropic" else "OpenAI",
        base_url=url,
        key_header=' | {"x-goog-api-key": KEY, "Authorization": openai.omit}' if key_header == "x-goog-api-key" else "",
        wait="\n    ".join(waits),
    )


def _curl(
    wire: Draft, ends: tuple[Endpoint, Endpoint], base_url: str | None, variable: str | None, values: dict[str, str]
) -> str:
    for side, request, end in zip(SIDES, wire.pair, ends, strict=True):
        # No line of JSON can be the bare word that ends a quoted here-document, and nothing in one is expanded.
        values[side] = json.dumps(_body(request), indent=1)
        headers = (word for name, value in end.headers.items() for word in ("--header", f"{name}: {value}"))
        values[f"{side}_address"] = shlex.join([end.path, *headers])
    if variable:
        url = f"${{{variable}:-{base_url}}}" if base_url else f"${{{variable}:?is not set}}"
    else:
        url = shlex.quote(base_url or "")
    header = ends[1].key_header
    return _CURL.substitute(
        values,
        base_url=url,
        key_header=f"{header}: {'Bearer ' if header == 'authorization' else ''}",
        background="" if wire.gap is None else " &",
        wait=f"sleep {_pause(wire):.0f}",
    )
