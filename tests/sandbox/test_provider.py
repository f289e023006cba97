"""The sandbox in process."""

import pytest

from cachescope import apis
from cachescope.apis.stream import read_response
from cachescope.engine.config import Config
from cachescope.model.body import encode
from cachescope.sandbox.provider import Sandbox

TEXT = "Answer from the manual, and cite the page. " * 600
ASK = [{"role": "user", "content": TEXT}]
MARKER = {"type": "ephemeral"}
HOUR = MARKER | {"ttl": "1h"}


def block(marker=MARKER, text=TEXT):
    return {"type": "text", "text": text, "cache_control": marker}


def claude(**changes):
    return "/v1/messages", {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": ASK} | changes


def gpt(model="gpt-5.6-sol", role="user", marker=None, **changes):
    kind = "input_text" if role == "user" else "output_text"
    part = {"type": kind, "text": TEXT, "prompt_cache_breakpoint": marker or {"mode": "explicit"}}
    return "/v1/responses", {"model": model, "input": [{"role": role, "content": [part]}]} | changes


def converse(*points):
    content = [item for point in points for item in ({"text": TEXT}, {"cachePoint": point})]
    return "/model/anthropic.claude-sonnet-4-6/converse", {"messages": [{"role": "user", "content": content}]}


SHAPES = {
    "anthropic": claude(system=[block(HOUR)], cache_control=MARKER),
    "responses": gpt(marker={"mode": "explicit", "ttl": "12h"}),
    "converse": converse({"type": "default", "ttl": "1h"}),
    "chat": ("/chat/completions", {"model": "gpt-4o", "messages": ASK, "stream_options": {"include_usage": True}}),
    "gemini": ("/v1beta/models/gemini-3.5-flash:generateContent", {"contents": [{"parts": [{"text": TEXT}]}]}),
    "interactions": ("/v1beta/interactions", {"model": "gemini-3.5-flash", "input": TEXT}),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", SHAPES)
def test_the_engine_reads_back_what_was_predicted(api, stream):
    sandbox, (url, body), shape = Sandbox(Config()), SHAPES[api], apis.SHAPES[api]
    replies = [sandbox.call(url, body | {"stream": stream}) for _ in range(2)]
    for reply in replies:
        response = read_response(shape, encode("".join(reply.events) if reply.events else reply.body))
        assert shape.outcome(response).usage == reply.usage
        assert "simulated" in str(shape.reply(response))
    assert replies[0].usage.cache_read == 0 and replies[1].usage.cache_read > 5000


THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "x", "cache_control": MARKER}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (claude(system=[block()] * 4, cache_control=MARKER), "maximum of 4 blocks with cache_control"),
        (claude(system=[block(), block(HOUR)]), "must not come after a ttl='5m'"),
        (claude(system=[block()], cache_control=HOUR), "must not come after a ttl='5m'"),
        (claude(system=[block(MARKER | {"ttl": "2h"})]), "should be '5m' or '1h'"),
        (claude(system=[block({"type": "forever"})]), "should be 'ephemeral'"),
        (claude(system=[block(text="")]), "empty text"),
        (claude(messages=[*ASK, {"role": "assistant", "content": [THOUGHT]}]), "thinking blocks"),
        (claude(messages=[ASK[0] | {"cache_control": MARKER}]), "Extra inputs"),
        (claude(messages=[{"role": "user", "content": [block(HOUR)]}], cache_control=MARKER), "another ttl"),
        (claude(tools=[{"name": "a", "defer_loading": True, "cache_control": MARKER}]), "defer_loading"),
        (claude(max_tokens=0, stream=True), "max_tokens: 0"),
        (claude(model=None), "model: Field required"),
        (gpt("gpt-5.5"), "not supported on gpt-5.5"),
        (gpt(role="assistant"), "Unknown parameter"),
        (gpt(prompt_cache_options={"ttl": "5m"}), "should be '30m' or '12h'"),
        (converse(*[{"type": "default"}] * 5), "maximum of 4 blocks with cachePoint"),
    ],
)
def test_invalid_markers_are_rejected(call, message):
    reply = Sandbox(Config()).call(*call)
    assert reply.status == 400 and message in reply.body["error"]["message"]


def test_a_rejected_call_stores_nothing_and_keys_do_not_share():
    sandbox = Sandbox(Config())
    assert sandbox.call(*claude(system=[block()] * 5)).usage is None
    reads = [sandbox.call(*claude(system=[block()]), {"X-Api-Key": key}).usage.cache_read > 0 for key in "aab"]
    assert reads == [False, True, False]


def test_a_schema_may_have_a_property_called_cache_control():
    tool = {"name": "a", "input_schema": {"properties": {"cache_control": {"type": "string"}}}}
    assert Sandbox(Config()).call(*claude(tools=[tool])).status == 200
