import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachescope import analyze, samples
from cachescope.engine.config import Config
from cachescope.redact import in_log_order, redacted
from cachescope.redact.filler import Filler
from tests.traffic import PROVIDERS, Block, Traffic, analyze_lines

PLANTED = re.compile("zebra|8675309|斑马", re.IGNORECASE)
TERMS = {"type", "role", "object", "ttl"}


def lines_of(analysis):
    return [json.loads(line) for line in redacted(analysis)]


def assert_same_diagnosis(before, *, causes=True):
    after = analyze_lines(lines_of(before))
    for old, new in zip(in_log_order(before), in_log_order(after), strict=True):
        place = old.exchange.place
        assert (new.usage, new.cost_usd, new.failed) == (old.usage, old.cost_usd, old.failed), place
        assert new.exchange.started_at == pytest.approx(old.exchange.started_at, abs=1e-5), place
        assert new.digest.prompt.breakpoints == old.digest.prompt.breakpoints, place
        assert new.digest.outcome.miss_reason == old.digest.outcome.miss_reason, place
        assert new.lost_tokens == pytest.approx(old.lost_tokens, rel=0.02, abs=2), place
        assert new.cause == old.cause if causes else bool(new.cause) == bool(old.cause), place
        if old.cause and old.divergence:
            assert (new.divergence.index, new.baseline.number) == (old.divergence.index, old.baseline.number), place


def planted(value, key=""):
    """Marker words in every string, and a field of marker words in every object."""
    if isinstance(value, dict):
        extra = {"zebra_key": "Zebra", "extra": {"name": "斑马", "id": 8675309, "Zebra": [8675309.5]}}
        return {name: planted(inner, name) for name, inner in value.items()} | extra
    if isinstance(value, list):
        return [planted(inner, key) for inner in value]
    return f"{value}-zebra-8675309" if isinstance(value, str) and key not in TERMS else value


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_planted_word_survives(provider):
    traffic = Traffic(provider)
    agent = traffic.agent(extra={"user": "u", "metadata": {"user_id": "u"}, "prompt_cache_key": "k", "stop": ["s"]})
    traffic.ask(agent)
    agent.history.append(Block("assistant", "Hmm", "thinking"))
    traffic.use_tool(agent)
    traffic.send(agent, status=400)
    secrets = dict.fromkeys(("authorization", "x-session-id", "anthropic-beta", "x-zebra", "user-agent"), "zebra")
    for line in traffic.lines:
        request, response = line["request"], line["response"]
        request["url"] = request["url"].replace("://", "://zebra:zebra@zebra.").replace("/v1", "/zebra/8675309/v1")
        request |= {"url": request["url"] + "?key=zebra", "headers": secrets, "body": planted(request["body"])}
        request["body"] |= {"service_tier": "zebra", "type": "zebra", "seed": 8675309}
        response |= {"headers": {"openai-organization": "zebra"}, "body": planted(response["body"])}
        line |= {"tags": {"zebra": "zebra"}, "caller": "zebra.py:1", "session": "zebra", "note": "zebra"}
    analysis = traffic.analyze()
    assert (len(analysis.requests), analysis.skipped) == (3, ())
    assert not PLANTED.findall(b"".join(redacted(analysis)).decode())


def test_listed_words_do_not_survive_in_a_users_own_text_or_data():
    traffic = Traffic()
    agent = traffic.agent()
    traffic.ask(agent)
    own = {"type": "premium", "status": "expired", "usage": {"input_tokens": 8675309}}
    traffic.lines[0]["request"]["body"]["messages"][0]["content"] += [
        {"type": "document", "context": "expired", "source": {"type": "text", "data": "expired"}},
        {"type": "tool_use", "id": "a", "name": "expired", "input": own},
        {"type": "tool_result", "tool_use_id": "a", "content": own},
    ]
    assert not re.search(b"expired|premium|8675309", b"".join(redacted(traffic.analyze())))


def test_an_address_keeps_its_provider_and_loses_its_owner():
    traffic = Traffic("gemini")
    traffic.ask(traffic.agent())
    path = "/v1/projects/123456789012/locations/us-east5/publishers/google/models/gemini-3.5-flash:generateContent"
    for host, provider in (("aiplatform.googleapis.com", "vertex"), ("10.11.12.13:4000", "gateway")):
        traffic.lines[0]["request"]["url"] = f"https://{host}{path}"
        lines = lines_of(traffic.analyze())
        route = analyze_lines(lines).requests[0].digest.route
        assert (route.provider, route.model) == (provider, "gemini-3.5-flash")
        assert not re.search(r"123456789012|10\.11|4000", lines[0]["request"]["url"])


CHANGES = {
    "clock": lambda agent, n: setattr(agent, "system", re.sub(r"at \S+", f"at {n + 8}:30:00", agent.system, count=1)),
    "edit": lambda agent, n: setattr(agent, "system", agent.system[:3000] + " Be kind, always." + agent.system[3000:]),
    "space": lambda agent, n: setattr(agent, "system", agent.system.replace("\n", "\n\n", 1)),
    "tool id": lambda agent, n: agent.tools[1].update(description=f"Uses the token tok{n}9f3a for this."),
    "tool order": lambda agent, n: agent.tools.append(agent.tools.pop(0)),
    "key": lambda agent, n: setattr(agent, "key", f"redacted:{n}"),
}


@pytest.mark.parametrize("one_shot", [False, True])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "gpt-5.6", "gpt-4o", "gemini"])
def test_the_diagnosis_survives(provider, change, one_shot):
    traffic = Traffic(provider)
    agent = traffic.agent()
    agent.system = f"Opened at 7:30:00\n{agent.system}"
    for call in range(4):
        CHANGES[change](agent, call)
        agent.history = [] if one_shot else agent.history
        traffic.ask(agent)
    assert any(traffic.causes()) or (change, one_shot) == ("key", True)
    assert_same_diagnosis(traffic.analyze())


def test_the_diagnosis_of_every_shared_log_survives(shared):
    for log in [*shared.glob("cases/*.jsonl"), *shared.glob("recordings/*.jsonl")]:
        assert_same_diagnosis(analyze([log], config=Config()), causes="reserialised.chat" not in log.name)
    for log in [*shared.glob("formats/claude-code-transcript/*.jsonl"), *shared.glob("formats/codex-rollout/*.jsonl")]:
        assert_same_diagnosis(analyze([log], config=Config()))


@given(st.lists(st.text(max_size=60), unique=True, max_size=30))
def test_filler_is_equal_only_for_equal_text(texts):
    with Filler() as filler:
        fillers = [filler.text(text) for text in texts]
        assert fillers == [filler.text(text) for text in texts]
    assert len(set(fillers)) == len(texts)
    assert all(len(each) == len(text) for each, text in zip(fillers, texts, strict=True) if len(text) > 1)


def test_filler_shows_no_shared_words_and_differs_in_each_run():
    text = "the same line again\n" * 50
    with Filler() as first, Filler() as second:
        assert len(set(first.text(text).splitlines())) == len(first.text(text).splitlines())
        assert first.text(text)[:20] not in first.text(text + "!")
        assert first.text(text)[:20] != second.text(text)[:20]


@given(st.text("ab 1\n", max_size=30), st.text("ab 1\n", max_size=30), st.integers(0, 300), st.integers(0, 300))
def test_a_revision_keeps_its_size_and_stays_different(before, after, head, tail):
    old, new = (f"{'x' * head}<{middle}>{'y' * tail}" for middle in (before, after))
    with Filler() as filler:
        filler.relate(old, new)
        assert (filler.text(old) == filler.text(new)) == (old == new)
        assert (len(filler.text(old)), len(filler.text(new))) == (len(old), len(new))


def test_the_command(cachescope, tmp_path):
    log = samples.write(tmp_path)[0]
    original = log.read_bytes()
    done = cachescope("redact", log.name, "-o", "out.jsonl")
    assert done.stderr == "Redacted 14 requests into out.jsonl.\nUsage, causes and lost tokens are as they were.\n"
    assert b"Larkspur" not in (tmp_path / "out.jsonl").read_bytes()
    assert analyze([tmp_path / "out.jsonl"]).totals.wasted_usd == pytest.approx(analyze([log]).totals.wasted_usd, 0.01)
    some = cachescope("redact", log.name, "--where", "team=sales")
    assert len(some.stdout.splitlines()) == 7
    assert "the lost tokens differ" in some.stderr
    for output in (log.name, "missing/out.jsonl"):
        refused = cachescope("redact", log.name, "-o", output)
        assert (refused.returncode, refused.stderr.count("\n"), log.read_bytes()) == (2, 1, original)


def test_a_stream_with_a_bad_event_keeps_its_usage():
    traffic = Traffic("gpt-4o")
    traffic.ask(traffic.agent())
    response = traffic.lines[0]["response"]
    word = {"choices": [{"delta": {"content": "Hi"}}]}
    events = [*[word] * 3, {"choices": [7]}, *[word] * 3, response["body"]]
    response["body"] = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    assert traffic.analyze().totals.usage.input
    assert_same_diagnosis(traffic.analyze())
