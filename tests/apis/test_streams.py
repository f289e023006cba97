"""Usage and replies from each API's stream."""

import json

import pytest

from cachescope.engine import texts
from cachescope.model.usage import Usage
from tests.traffic import analyze_lines, exchange

WORDS = ["The ", "parcel ", "is ", "late, ", "by ", "a ", "day."]
HELLO = [{"role": "user", "content": "Hello"}]
COUNTS = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "output_tokens": 1}
DETAILS = {"cached_tokens": 900, "cache_write_tokens": 90}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "".join(WORDS)}]}
STREAMS = {
    "https://api.anthropic.com/v1/messages": (
        {"model": "claude-sonnet-4-6", "messages": HELLO},
        [
            {"type": "message_start", "message": {"usage": COUNTS}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": w}} for w in WORDS),
            {"type": "message_delta", "delta": {}, "usage": COUNTS | {"output_tokens": 7, "input_tokens": None}},
            {"type": "message_stop"},
        ],
    ),
    "https://api.openai.com/v1/chat/completions": (
        {"model": "gpt-5.6-terra", "messages": HELLO},
        [
            *({"choices": [{"delta": {"content": word}}], "usage": None} for word in WORDS),
            {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 7, "prompt_tokens_details": DETAILS}},
        ],
    ),
    "https://api.openai.com/v1/responses": (
        {"model": "gpt-5.6-terra", "input": "Hello"},
        [
            {"type": "response.created", "response": {"usage": None}},
            *({"type": "response.output_text.delta", "delta": word} for word in WORDS),
            {"type": "response.output_item.done", "item": SAID},
            {
                "type": "response.completed",
                "response": {
                    "output": [],
                    "usage": {"input_tokens": 1000, "output_tokens": 7, "input_tokens_details": DETAILS},
                },
            },
        ],
    ),
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/converse-stream": (
        {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]},
        [
            *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": word}}} for word in WORDS),
            {
                "metadata": {
                    "usage": {
                        "inputTokens": 10,
                        "cacheReadInputTokens": 900,
                        "cacheWriteInputTokens": 90,
                        "outputTokens": 7,
                    }
                }
            },
        ],
    ),
}


def sse(events, end="\n"):
    return "".join(f"event: x{end}data: {json.dumps(event)}{end}{end}" for event in events)


def judged(url, body, response):
    return analyze_lines([exchange(url, body, response)]).requests[0]


@pytest.mark.parametrize("url", STREAMS)
@pytest.mark.parametrize("logged", [sse, lambda events: sse(events, "\r\n") + "data: [DONE]", list])
def test_counts_are_cumulative_and_the_reply_is_put_together(url, logged):
    body, events = STREAMS[url]
    verdict = judged(url, body, logged(events))
    usage = verdict.usage
    assert (usage.uncached, usage.cache_read, usage.cache_write, usage.output) == (10, 900, 90, 7)
    assert [part.text for part in texts.reply_parts(verdict.digest)] == ["".join(WORDS)]


@pytest.mark.parametrize("url", STREAMS)
def test_a_shape_is_recognised_with_no_url(url):
    body, events = STREAMS[url]
    assert judged("", body, events).digest.api == judged(url, body, events).digest.api


def test_gemini_keeps_the_last_counts():
    def chunk(word, **counts):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": word}]}}], "usageMetadata": counts}

    last = chunk("", promptTokenCount=1000, cachedContentTokenCount=900, candidatesTokenCount=7, thoughtsTokenCount=3)
    stream = sse([*(chunk(word, promptTokenCount=1000) for word in WORDS), last])
    verdict = judged("https://x/v1beta/models/gemini-3.5-flash:streamGenerateContent", {"contents": ["Hi"]}, stream)
    assert verdict.usage == Usage(100, 900, 0, 10)
    assert [part.text for part in texts.reply_parts(verdict.digest)] == ["".join(WORDS)]


def test_a_cut_stream_keeps_what_arrived():
    url = "https://api.anthropic.com/v1/messages"
    body, events = STREAMS[url]
    verdict = judged(url, body, sse(events[:5])[:-20])
    assert (verdict.usage.cache_read, verdict.failed) == (900, False)
    url = "https://api.openai.com/v1/chat/completions"
    body, events = STREAMS[url]
    assert judged(url, body, sse(events[:5])).usage is None


def test_an_error_after_a_200_is_a_failed_call():
    url = "https://api.anthropic.com/v1/messages"
    body, events = STREAMS[url]
    stream = sse([*events[:7], {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}])
    assert judged(url, body, stream).digest.outcome.error == "Overloaded"


@pytest.mark.parametrize(
    ("url", "body"),
    [
        ("https://api.anthropic.com/v1/messages/count_tokens", {"model": "claude-sonnet-4-6", "messages": HELLO}),
        ("https://api.openai.com/v1/embeddings", {"model": "text-embedding-3-small", "input": "Hello"}),
        ("https://api.anthropic.com/v1/messages", {"model": "claude-sonnet-4-6", "messages": [7]}),
        ("https://api.openai.com/v1/responses", {"model": "gpt-5", "input": "Hi", "previous_response_id": {"a": 1}}),
    ],
)
def test_what_is_no_model_call_is_skipped_and_costs_only_itself(url, body):
    good = exchange("https://api.anthropic.com/v1/messages", {"model": "claude-sonnet-4-6", "messages": HELLO})
    analysis = analyze_lines([exchange(url, body), good])
    assert ([skip.line for skip in analysis.skipped], len(analysis.requests)) == ([1], 1)
