"""What real traffic does that must not be misread."""

import json

import pytest

from cachescope.engine import texts
from cachescope.engine.selection import Selection, value_of
from tests.traffic import MARKER, START, Block, Traffic, analyze_lines, exchange

ANTHROPIC = "https://api.anthropic.com/v1/messages"
RESPONSES = "https://api.openai.com/v1/responses"
INTERACTIONS = "https://generativelanguage.googleapis.com/v1beta/interactions"
TEXT = Traffic().text
RULES, BOOK = TEXT(1500), TEXT(800)


def message(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text} | more]}


def claude(messages, read=0, written=0, at=None, response=None, url=ANTHROPIC, uncached=3, **body):
    body = {
        "model": "claude-opus-4-8",
        "system": [{"type": "text", "text": RULES} | MARKER],
        "messages": messages,
    } | body
    usage = {"input_tokens": uncached, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return exchange(url, body, {"type": "message", "usage": usage} | (response or {}), at)


def gpt(name, question, total, read, **body):
    usage = {"input_tokens": total, "input_tokens_details": {"cached_tokens": read}}
    response = {"id": name, "usage": usage, "output": [message("assistant", f"Answer {name}") | {"type": "message"}]}
    return exchange(RESPONSES, {"model": "gpt-4.1", "instructions": RULES, "input": question} | body, response)


def shown(verdict):
    return [part.text[:12] for part in texts.parts(verdict.digest)]


def test_a_chain_of_responses_is_rebuilt():
    first, second, third = analyze_lines(
        [
            gpt("r1", BOOK, 3000, 0),
            gpt("r2", "And then?", 3100, 2944, previous_response_id="r1"),
            gpt("r3", "Why?", 3200, 0, previous_response_id="r2", instructions=f"Be brief.\n{RULES}"),
        ]
    ).requests
    assert shown(third)[1:] == [BOOK[:12], "Answer r1", "And then?", "Answer r2", "Why?"]
    assert (second.baseline, second.cause, second.expected_cache_read) == (first, None, 2944)
    assert (third.baseline, third.cause, third.divergence.path) == (second, "system-edited", "instructions")


def test_a_broken_chain_is_said_to_be_broken_and_is_not_blamed():
    _, orphan, child = analyze_lines(
        [
            gpt("r1", BOOK, 3000, 0),
            gpt("r9", "And then?", 9000, 0, previous_response_id="r8"),
            gpt("r10", "Why?", 9100, 8960, previous_response_id="r9"),
        ]
    ).requests
    assert (orphan.digest.chain_broken, orphan.cause) == (True, None)
    assert (child.baseline, child.cause, child.expected_cache_read) == (orphan, None, 8960)
    assert shown(child)[1] == "[held by the"


def test_a_thread_inherits_its_tools_system_prompt_and_their_markers():
    reply = {"id": "m1", "content": [{"type": "text", "text": "Noted."}]}
    continued = {"thread": {"type": "continue", "previous_message_id": "m1"}, "system": None}
    _, second = analyze_lines(
        [
            claude([message("user", BOOK, **MARKER)], 0, 3000, response=reply, thread={"type": "create"}),
            claude([message("user", "Go on.", **MARKER)], 3000, 20, **continued),
        ]
    ).requests
    assert shown(second) == [RULES[:12], BOOK[:12], "Noted.", "Go on."]
    assert [point.position for point in second.digest.prompt.breakpoints] == [1, 4]
    assert (second.cause, second.expected_cache_read) == (None, 3000)


def test_gemini_interactions_are_rebuilt():
    def call(name, question, total, read, **body):
        steps = [{"type": "model_output", "content": [{"type": "text", "text": f"Answer {name}"}]}]
        response = {"id": name, "steps": steps, "usage": {"total_input_tokens": total, "total_cached_tokens": read}}
        return exchange(INTERACTIONS, {"model": "gemini-3.5-flash", "input": question} | body, response)

    _, second = analyze_lines(
        [call("i1", BOOK, 9000, 0), call("i2", "Why?", 9100, 0, previous_interaction_id="i1")]
    ).requests
    assert shown(second) == [BOOK[:12], "Answer i1", "Why?"]
    assert (second.cause, second.lost_tokens) == ("unexplained", 9000)


@pytest.mark.parametrize(("url", "cause"), [(ANTHROPIC, None), ("http://localhost:4000/v1/messages", "volatile-value")])
def test_the_billing_line_is_harmless_only_where_it_is_stripped(url, cause):
    def call(checksum, read):
        line = {"type": "text", "text": f"x-anthropic-billing-header: cc_version=2.1.9; cch={checksum};"}
        system = [line, {"type": "text", "text": RULES} | MARKER]
        return claude([message("user", "Hi")], read, 2000 - read, url=url, system=system)

    second = analyze_lines([call("33cef", 0), call("fe31a", 0 if cause else 2000)]).requests[1]
    assert (second.cause, second.expected_cache_read) == (cause, 0 if cause else 2000)


def test_deferred_tools_and_later_system_messages_keep_the_prefix():
    tools = [{"name": "search", "input_schema": {}}]
    later = [
        message("user", BOOK),
        message("assistant", "Yes."),
        message("user", "Go"),
        message("system", "Hurry", **MARKER),
    ]
    _, second = analyze_lines(
        [
            claude([message("user", BOOK, **MARKER)], 0, 3000, tools=tools),
            claude(later, 3000, 20, tools=[{"name": "rare", "input_schema": {}, "defer_loading": True}, *tools]),
        ]
    ).requests
    assert (second.divergence, second.expected_cache_read) == (None, 3000)


@pytest.mark.parametrize(("model", "cause"), [("claude-sonnet-4-5", "thinking-dropped"), ("claude-sonnet-4-6", None)])
def test_thinking_that_the_provider_strips(model, cause):
    thought = {"type": "thinking", "thinking": TEXT(200), "signature": "c2ln"}
    used = {"role": "assistant", "content": [thought, {"type": "tool_use", "id": "t", "name": "read", "input": {}}]}
    loop = [
        message("user", "Read it"),
        used,
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": BOOK}]},
    ]
    after = [*loop, message("assistant", "Done."), message("user", "Thanks")]
    read = 2000 if cause else 3300
    lines = [claude(loop, 0, 3300, model=model, **MARKER), claude(after, read, 3320 - read, model=model, **MARKER)]
    second = analyze_lines(lines).requests[1]
    assert second.cause == cause
    assert not cause or second.fault.summary == "The provider strips earlier reasoning"


def test_context_editing_and_the_providers_own_reason():
    history = [message("user", BOOK), message("assistant", "Yes."), message("user", "More")]
    said = {
        "context_management": {"applied_edits": [{"type": "clear_tool_uses_20250919"}]},
        "diagnostics": {"cache_miss_reason": {"type": "messages_changed"}},
    }
    second = analyze_lines(
        [claude(history[:1], 0, 3000, **MARKER), claude(history, 2000, 700, response=said, **MARKER)]
    ).requests[1]
    assert (second.cause, second.digest.outcome.miss_reason) == ("history-trimmed", "messages_changed")


def test_a_compaction_block_replaces_the_history_before_it():
    history = [message("user", BOOK), message("assistant", "Yes."), message("user", TEXT(300))]
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "They read a book."}]}
    lines = [
        claude(history, 0, 3500, **MARKER),
        claude([*history, summary, message("user", "Next")], 2000, 40, **MARKER),
    ]
    second = analyze_lines(lines).requests[1]
    assert (second.cause, second.wasted_usd, len(second.digest.prompt.history)) == ("compaction", 0, 2)


def test_server_tools_do_not_inflate_the_prompt():
    searched = {"content": [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]}
    history = [message("user", "News?"), message("assistant", "Some."), message("user", "More?")]
    lines = [claude(history[:1], 28_000, 9000, response=searched, **MARKER), claude(history, 2300, 40, **MARKER)]
    assert analyze_lines(lines).requests[1].cause is None


def test_a_pre_warming_call_is_read_by_the_real_one():
    lines = [claude([message("user", "warm")], 0, 2000, 0, max_tokens=0), claude([message("user", BOOK)], 2000, 0, 9)]
    analysis = analyze_lines(lines)
    assert (analysis.findings, analysis.requests[1].expected_cache_read) == ([], 2000)
    assert analysis.totals.unread_write_tokens == 0


def test_an_image_does_not_count_by_its_bytes():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 900_000}}
    line = claude([{"role": "user", "content": [image]}]) | {"response": None}
    assert analyze_lines([line]).requests[0].predicted.prompt < 6000


def test_a_longer_lifetime_cannot_build_on_a_shorter_entry():
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    history = [message("user", BOOK), message("assistant", "Yes."), message("user", "More")]
    lines = [
        claude(history[:1], 0, 3000, 0, system=RULES, **MARKER),
        claude(history, 0, 3020, 30, system=RULES, **hour),
    ]
    second = analyze_lines(lines).requests[1]
    assert (second.expected_cache_read, second.cause, second.fault.detail) == (0, "setting-changed", "5m → 1h")


def test_the_lifetime_that_counts_is_the_one_granted():
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    first, second = (claude([message("user", BOOK)], 0, 3000, at, system=RULES, **hour) for at in (0, 900))
    first["response"]["body"]["usage"]["cache_creation"] = {"ephemeral_5m_input_tokens": 3000}
    assert analyze_lines([first, second]).requests[1].fault.summary == "Idle for longer than 5 min"


def test_markers_that_a_gateway_adds_are_not_called_missing():
    traffic = Traffic("openrouter")
    agent = traffic.agent()
    for wait in (20, 20, 900):
        traffic.ask(agent, after=wait)
    lines = json.loads(json.dumps(traffic.lines).replace('"cache_control"', '"unseen"'))
    assert [verdict.cause for verdict in analyze_lines(lines).requests] == [None, None, "expired"]


def test_missing_cache_counts_are_unknown_and_unpriced_losses_rank_by_tokens():
    traffic = Traffic("vllm")
    agent = traffic.agent()
    for change in (None, agent.tools.reverse, lambda: agent.history.insert(0, Block("user", "Hello"))):
        change and change()
        traffic.ask(agent)
    findings = traffic.analyze().findings
    assert [(finding.cause, finding.wasted_usd) for finding in findings] == [
        ("tools-reordered", None),
        ("history-edited", None),
    ]
    for line in traffic.lines:
        line["response"]["body"]["usage"]["prompt_tokens_details"] = None
    analysis = traffic.analyze()
    assert (analysis.totals.hit_rate, analysis.totals.cost_usd) == (None, None)
    assert {verdict.evidence for verdict in analysis.requests} == {"predicted"}


def test_requests_with_no_responses_are_judged_on_predictions():
    traffic = Traffic()
    agent = traffic.agent()
    traffic.ask(agent)
    agent.tools.reverse()
    traffic.ask(agent)
    analysis = analyze_lines([line | {"response": None} for line in traffic.lines])
    assert [(finding.cause, finding.evidence) for finding in analysis.findings] == [("tools-reordered", "predicted")]
    assert (analysis.totals.cost_usd, analysis.totals.wasted_usd["defect"]) == (None, 0)
    assert analysis.totals.predicted_waste_usd > 0


def test_a_log_of_every_third_call_looks_partial():
    traffic = Traffic()
    agent = traffic.agent()
    for _ in range(15):
        traffic.ask(agent, traffic.text(900))
    assert not traffic.analyze().totals.looks_partial
    assert analyze_lines(traffic.lines[::3]).totals.looks_partial


def test_filters_apply_after_judging():
    traffic = Traffic()
    agent = traffic.agent()
    for wait in (20, 20, 900):
        traffic.ask(agent, after=wait)
    traffic.lines[2]["tags"] = {"team": "search"}
    traffic.lines[2]["request"]["headers"]["x-api-key-2"] = "sk-secret"
    analysis = traffic.analyze()
    for selection in (Selection(since=START.timestamp() + 60), Selection(where=(("team", "sea*"),), model="sonnet")):
        assert [(verdict.cause, verdict.baseline.number) for verdict in analysis.select(selection).requests] == [
            ("expired", 2)
        ]
    assert "secret" not in value_of(analysis.requests[2], "x-api-key-2")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"messages": [message("user", BOOK, **MARKER)] * 4}, "too-many-markers"),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, "ttl-order"),
        ({"system": [{"type": "text", "text": "Be kind."} | MARKER]}, "below-minimum"),
        ({"system": [{"type": "text", "text": f"Now: 2026-12-16 14:00:20\n{RULES}"} | MARKER]}, "likely-volatile"),
        ({}, None),
    ],
)
def test_a_lone_request_is_linted(changes, cause):
    analysis = analyze_lines([claude(**{"messages": [message("user", "Hi")]} | changes) | {"response": None}])
    assert [warning.cause for warning in analysis.warnings] == [cause] * bool(cause)
    assert analysis.findings == []


def test_a_cache_point_after_a_tool_result_is_no_user_turn():
    thought = {"reasoningContent": {"reasoningText": {"text": BOOK, "signature": "sealed"}}}
    messages = [
        {"role": "user", "content": [{"text": "Hi"}]},
        {"role": "assistant", "content": [thought, {"toolUse": {"toolUseId": "a", "name": "look", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": []}}, {"cachePoint": {}}]},
    ]
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-4-5-20250929-v1:0/converse"
    (verdict,) = analyze_lines([exchange(url, {"messages": messages})]).requests
    assert "thinking" in [block.kind for block in verdict.digest.prompt.blocks]


def test_a_large_pdf_does_not_inflate_the_system_prompt():
    def asked(name, **usage):
        pdf = {"type": "document", "source": {"type": "base64", "data": name}}
        return claude([{"role": "user", "content": [pdf | MARKER]}], **usage)

    analysis = analyze_lines([asked("AAAA", written=30_000), asked("BBBB", read=2000, written=25_000)])
    assert analysis.findings == []


def test_a_short_unmarked_tail_is_not_blamed_for_a_missed_system_prompt():
    history = [message("user", TEXT(300)), message("assistant", "Yes."), message("user", "And?")]
    lines = [claude(history[:1], written=2000, uncached=400), claude(history, written=2000, uncached=420)]
    assert [fault.cause for fault in analyze_lines(lines).requests[1].faults] == ["unexplained", "misplaced-breakpoint"]


def test_the_retry_of_an_unanswered_call_is_no_miss():
    history = [message("user", "Hi"), message("assistant", "Yes."), message("user", BOOK, **MARKER)]
    lines = [claude(history[:1], written=2000), claude(history), claude(history, read=2000, written=1100)]
    lines[1]["response"] = None
    assert analyze_lines(lines).requests[2].cause is None


@pytest.mark.parametrize(("goes_on", "cause"), [(True, "scope-changed"), (False, None)])
def test_vertex_keeps_projects_apart(goes_on, cause):
    traffic = Traffic("gemini")
    agent = traffic.agent()
    traffic.ask(agent)
    agent.history *= goes_on
    traffic.ask(agent, miss=True)
    for project, line in zip("ab", traffic.lines, strict=True):
        place = f"projects/{project}/locations/global/publishers/google/models/gemini-3.5-flash"
        line["request"]["url"] = f"https://aiplatform.googleapis.com/v1/{place}:generateContent"
    assert traffic.causes() == [None, cause]


def test_a_self_hosted_read_may_trail_by_a_large_block():
    traffic = Traffic("vllm")
    agent = traffic.agent(system=traffic.text(3000))
    traffic.ask(agent)
    traffic.ask(agent)
    traffic.lines[1]["response"]["body"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 4096
    assert traffic.analyze().requests[0].usage.prompt > 5000
    assert traffic.causes() == [None, None]
