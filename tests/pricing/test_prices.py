"""Costs worked out by hand from the providers' price lists."""

import pytest

from cachescope.engine.config import Config
from cachescope.pricing.prices import OwnPrice
from tests.traffic import analyze_lines, exchange

ANTHROPIC = "https://api.anthropic.com/v1/messages"
RESPONSES = "https://api.openai.com/v1/responses"
DEEPSEEK = "https://api.deepseek.com/chat/completions"
GEMINI = "https://generativelanguage.googleapis.com/v1beta"
VERTEX = "aiplatform.googleapis.com/v1/projects/p/locations/l/publishers"
HELLO = [{"role": "user", "content": "Hello"}]
NOON = "2026-12-16T12:00:00Z"
MILLION = 1_000_000


def cost(url, body, response, at=NOON, config=None):
    return analyze_lines([exchange(url, body, response, at)], config).requests[0].cost_usd


def claude(model, url=ANTHROPIC, at=NOON, response=None, **usage):
    usage = {"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 0} | usage
    return cost(url, {"model": model, "messages": HELLO}, {"usage": usage} | (response or {}), at)


def gpt(model, details=None, at=NOON, url=RESPONSES, tokens=100_000, body=None, **response):
    usage = {"input_tokens": tokens, "input_tokens_details": details or {}, "output_tokens": 0}
    return cost(url, {"model": model, "input": "Hello"} | (body or {}), {"usage": usage} | response, at)


def test_claude_writes_by_lifetime():
    split = {"ephemeral_5m_input_tokens": 600_000, "ephemeral_1h_input_tokens": 400_000}
    assert claude("claude-opus-4-8", cache_creation_input_tokens=MILLION, cache_creation=split) == pytest.approx(7.75)


def test_an_unsplit_write_has_its_markers_lifetime():
    body = {"model": "claude-opus-4-8", "messages": HELLO, "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    usage = {"input_tokens": 0, "cache_creation_input_tokens": MILLION}
    assert cost(ANTHROPIC, body, {"usage": usage}) == pytest.approx(10)


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        ("claude-opus-5-5", {"cache_read_input_tokens": MILLION}, 0.2),
        ("claude-opus-5-5", {"input_tokens": MILLION, "speed": "fast"}, 8),
        ("claude-opus-5-5", {"input_tokens": MILLION, "service_tier": "batch"}, 2),
        ("claude-opus-5-5", {"input_tokens": MILLION, "inference_geo": "us"}, 4.4),
        ("claude-haiku-5-5", {"input_tokens": 100_000}, 0.01),
        ("claude-haiku-5-5", {"input_tokens": 1, "cache_read_input_tokens": 100_000}, 0.0050005),
        ("claude-sonnet-4-6", {"server_tool_use": {"web_search_requests": 3}}, 0.03),
    ],
)
def test_claude_tiers(model, usage, usd):
    assert claude(model, **usage) == pytest.approx(usd)


def test_the_price_is_that_of_the_requests_date():
    assert claude("claude-sonnet-4-6", at="2026-03-01T00:00:00Z", input_tokens=300_000) == pytest.approx(1.8)
    assert claude("claude-sonnet-4-6", input_tokens=300_000) == pytest.approx(0.9)


def test_each_round_is_priced_at_its_own_model():
    rounds = [
        {"type": "message", "input_tokens": MILLION},
        {"type": "advisor_message", "model": "claude-opus-4-8", "input_tokens": MILLION},
    ]
    assert claude("claude-sonnet-5", input_tokens=MILLION, iterations=rounds) == pytest.approx(2 + 5)


@pytest.mark.parametrize(("category", "usd"), [("cyber", 0), ("bio", 3)])
def test_a_refusal_before_any_output(category, usd):
    refusal = {"stop_reason": "refusal", "stop_details": {"category": category}, "content": []}
    assert claude("claude-sonnet-4-6", response=refusal, input_tokens=MILLION) == pytest.approx(usd)


@pytest.mark.parametrize(
    ("url", "usd"),
    [
        ("https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-4-6/invoke", 3),
        ("https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/invoke", 3.3),
        (f"https://{VERTEX}/anthropic/models/claude-sonnet-4-6:rawPredict", 3),
        (f"https://us-east5-{VERTEX}/anthropic/models/claude-sonnet-4-6:rawPredict", 3.3),
    ],
)
def test_regions(url, usd):
    assert claude(None, url, response={"model": "claude-sonnet-4-6"}, input_tokens=MILLION) == pytest.approx(usd)


def test_openai_writes_by_lifetime():
    split = {"ttl_30m_tokens": 60_000, "ttl_12h_tokens": 40_000}
    details = {"cache_write_tokens": 100_000, "cache_write_tokens_details": split}
    assert gpt("gpt-5.6-terra", details) == pytest.approx(0.06 * 2.5 + 0.04 * 5)


def test_openai_tiers():
    assert gpt("gpt-5.6-terra", service_tier="default") == pytest.approx(0.2)
    assert gpt("gpt-5.6-terra", service_tier="flex") == pytest.approx(0.1)
    assert gpt("gpt-5.6-terra", service_tier="priority") == pytest.approx(0.4)
    assert gpt("gpt-5.5", service_tier="priority") == pytest.approx(1.25)
    assert gpt("gpt-5.6-terra", tokens=300_000) == pytest.approx(1.2)
    assert gpt("gpt-5.6-terra", body={"background_options": {"completion_window": "8h"}}) == pytest.approx(0.12)
    assert gpt("gpt-5.6-terra", url="https://eu.api.openai.com/v1/responses") == pytest.approx(0.22)


def test_an_azure_deployment_is_priced_as_the_model_that_answered():
    url = "https://shop.openai.azure.com/openai/v1/responses"
    assert gpt("prod-main", url=url) is None
    assert (
        cost(url, {"model": "prod-main", "input": "Hi"}, {"model": "gpt-4o", "usage": {"input_tokens": MILLION}}) == 2.5
    )


@pytest.mark.parametrize(
    ("at", "usd"),
    [("2026-12-16T12:00:00Z", 0.66), ("2026-12-16T02:00:00Z", 1.32), ("2026-12-19T02:00:00Z", 0.66), (None, 0.66)],
)
def test_deepseek_peak_hours_are_on_weekdays(at, usd):
    body = {"model": "deepseek-v4-pro", "messages": HELLO}
    assert cost(DEEPSEEK, body, {"usage": {"prompt_tokens": MILLION}}, at) == pytest.approx(usd)


@pytest.mark.parametrize(("at", "usd"), [("2026-08-26T02:00:00Z", 0.44), ("2026-09-25T02:00:00Z", 0.15)])
def test_deepseek_peaks_double_the_price_of_their_date_but_not_on_a_lunar_holiday(at, usd):
    body = {"model": "deepseek-v4-flash", "messages": HELLO}
    assert cost(DEEPSEEK, body, {"usage": {"prompt_tokens": MILLION}}, at) == pytest.approx(usd)


def test_names_that_the_list_lacks():
    assert claude("claude-mythos-5-1", cache_read_input_tokens=100_000) == pytest.approx(0.025)
    name, gateway = "bedrock/us.anthropic.claude-sonnet-4-6", "http://localhost:4000/v1/messages"
    assert claude(name, gateway, input_tokens=100_000) == pytest.approx(0.33)


def test_only_the_gemini_api_reroutes_old_models():
    body, response = {"contents": [{"parts": [{"text": "Hi"}]}]}, {"usageMetadata": {"promptTokenCount": 100_000}}
    assert cost(f"{GEMINI}/models/gemini-2.5-pro:generateContent", body, response) == pytest.approx(0.075)
    assert cost(f"https://{VERTEX}/google/models/gemini-2.5-pro:generateContent", body, response) == pytest.approx(
        0.125
    )


def test_an_explicit_cache_costs_its_storage_until_it_is_deleted():
    model, name = "gemini-3.1-pro-preview", "cachedContents/abc"
    stored = {"name": name, "usageMetadata": {"totalTokenCount": 100_000}, "createTime": NOON}
    create = {"model": f"models/{model}", "contents": [{"parts": [{"text": "A long book"}]}]}
    use = {"cachedContent": name, "contents": [{"parts": [{"text": "Who did it?"}]}]}
    usage = {"usageMetadata": {"promptTokenCount": 100_000, "cachedContentTokenCount": 100_000}}
    verdicts = analyze_lines(
        [
            exchange(f"{GEMINI}/cachedContents", create, stored | {"expireTime": "2026-12-16T13:00:00Z"}, NOON),
            exchange(f"{GEMINI}/models/{model}:generateContent", use, usage, "2026-12-16T12:30:00Z"),
            exchange(
                f"{GEMINI}/{name}",
                {"ttl": "3h"},
                stored | {"expireTime": "2026-12-16T16:00:00Z"},
                "2026-12-16T12:40:00Z",
                method="PATCH",
            ),
            exchange(f"{GEMINI}/{name}", {}, {}, "2026-12-16T14:00:00Z", method="DELETE"),
        ]
    ).requests
    assert [verdict.cost_usd for verdict in verdicts] == pytest.approx([0.2 + 0.45, 0.02, 3 * 0.45, -2 * 0.45])
    assert verdicts[1].expected_cache_read == 100_000
    assert [verdict.cause for verdict in verdicts] == [None] * 4


def test_an_unknown_price_is_not_zero_until_the_user_gives_one():
    call = "http://localhost:8000/v1/chat/completions", {"model": "house-7b", "messages": HELLO}
    response = {"usage": {"prompt_tokens": MILLION}}
    assert cost(*call, response) is None
    assert cost(*call, response, config=Config(prices=[OwnPrice("house-*", input=0.5, output=1)])) == 0.5
