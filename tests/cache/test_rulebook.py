import pytest

from cachescope import LogError, load_config
from cachescope.cache.rulebook import RuleBook

BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/x/converse"
ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3"


@pytest.mark.parametrize(
    ("url", "model", "expected"),
    [
        ("", "claude-opus-4-8", ("anthropic", "claude-opus-4-8", "breakpoints", 1024)),
        (
            "https://api.anthropic.com",
            "claude-haiku-4-5-20251001",
            ("anthropic", "claude-haiku-4-5", "breakpoints", 4096),
        ),
        ("https://api.anthropic.com", "claude-opus-4-7", ("anthropic", "claude-opus-4-7", "breakpoints", 2048)),
        (BEDROCK, "us.anthropic.claude-opus-4-7-v1", ("bedrock", "claude-opus-4-7", "breakpoints", 4096)),
        (
            BEDROCK,
            "us.anthropic.claude-sonnet-4-5-20250929-v1%3A0",
            ("bedrock", "claude-sonnet-4-5", "breakpoints", 1024),
        ),
        (BEDROCK, "us.amazon.nova-lite-v1:0", ("bedrock", "nova-lite", "breakpoints", 1000)),
        (
            "https://aiplatform.googleapis.com",
            "claude-opus-4-5@20251101",
            ("vertex", "claude-opus-4-5", "breakpoints", 4096),
        ),
        ("https://a.services.ai.azure.com", "claude-sonnet-5", ("foundry", "claude-sonnet-5", "breakpoints", 1024)),
        (
            "https://openrouter.ai",
            "anthropic/claude-sonnet-5.5",
            ("openrouter", "claude-sonnet-5-5", "breakpoints", 512),
        ),
        ("http://localhost:4000", "claude-sonnet-4-6", ("gateway", "claude-sonnet-4-6", "breakpoints", 1024)),
        ("https://api.openai.com", "gpt-6.2-sol", ("openai", "gpt-6.2-sol", "breakpoints", 1024)),
        ("https://api.openai.com", "gpt-5.5", ("openai", "gpt-5.5", "prefix", 1024)),
        ("https://chatgpt.com/backend-api/codex/responses", "gpt-5.6-sol", ("chatgpt", "gpt-5.6-sol", "prefix", 1024)),
        (
            "https://generativelanguage.googleapis.com",
            "gemini-3.8-flash",
            ("gemini", "gemini-3.8-flash", "prefix", 4096),
        ),
        ("https://aiplatform.googleapis.com", "gemini-3.8-flash", ("vertex", "gemini-3.8-flash", "prefix", 6144)),
        ("http://10.0.0.7:8000", "deepseek-ai/DeepSeek-V4-Pro", ("self-hosted", "deepseek-v4-pro", "prefix", 0)),
    ],
)
def test_rules_follow_the_model_and_who_serves_it(url, model, expected):
    route = RuleBook().route(url, model)
    assert (route.provider, route.model, route.rules.matcher, route.rules.minimum) == expected
    assert not route.rules.assumed


@pytest.mark.parametrize(
    ("model", "matcher"), [("claude-opus-9", "breakpoints"), ("gpt-7", "breakpoints"), ("gemini-9", "prefix")]
)
def test_an_unknown_model_gets_its_familys_rules_as_assumed(model, matcher):
    rules = RuleBook().route("", model).rules
    assert (rules.matcher, rules.assumed) == (matcher, True)


def test_a_file_maps_names_and_hosts_and_overrides_rules(tmp_path):
    file = tmp_path / "cachescope.toml"
    file.write_text(f"""
        models = {{ "{ARN}" = "claude-sonnet-4-6" }}
        hosts = {{ "llm.example.com" = "self-hosted" }}
        [[rules]]
        provider = "self-hosted"
        step = 16
    """)
    book = load_config(file).rulebook()
    assert book.route(BEDROCK, ARN).model == "claude-sonnet-4-6"
    rules = book.route("https://llm.example.com/v1/chat/completions", "house-7b").rules
    assert (rules.step, rules.source) == (16, "your configuration")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[rules]]\nminimun = 5", "minimun"),
        ("[[rules]]\nstep = 0", "step"),
        ("[[prices]]\nmodel = 'x'", "input"),
        ("a = ", "line 1"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, said):
    file = tmp_path / "cachescope.toml"
    file.write_text(text + "\n")
    with pytest.raises(LogError, match=f"cachescope.toml: .*{said}"):
        load_config(file)
