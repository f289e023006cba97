"""Claude Code's transcripts and Codex's rollouts."""

import pytest

from tests.logs import foreign
from tests.logs.foreign import START, claude_answer, claude_row, codex_count, codex_row, jsonl


def causes(analysis):
    return [verdict.cause for verdict in analysis.requests]


def test_a_call_counts_once_by_its_last_row(log, load):
    rows = [
        {"type": "permission-mode", "sessionId": "session-1"},
        claude_row("user", 0, message={"role": "user", "content": "hello"}),
        claude_answer("a", 4, 0, 9000, output=1),
        claude_row("user", 5),
        claude_answer("a", 6, 0, 9000, output=70),
        claude_answer("s", 7, 0, 0, model="<synthetic>"),
        claude_row("user", 8),
        claude_answer("b", 12, 9000, 300),
        {"type": "something-new"},
    ]
    analysis = load(jsonl(log, rows))
    found = [(v.exchange.line, v.exchange.started_at - START, v.usage.output, v.evidence) for v in analysis.requests]
    assert (found, analysis.skipped) == ([(3, 0, 70, "inferred"), (8, 8, 50, "inferred")], ())


@pytest.mark.parametrize(
    ("between", "second", "cause"),
    [
        ([], {"at": 900}, "expired"),
        ([], {"model": "claude-opus-4-7"}, "model-changed"),
        ([], {"reason": "system_changed"}, "system-edited"),
        ([], {"version": "2.1.201"}, "system-edited"),
        ([claude_row("attachment", 9, attachment={"type": "deferred_tools_delta"})], {}, "tools-changed"),
        ([claude_row("system", 9, subtype="compact_boundary")], {}, "compaction"),
        ([], {}, "unexplained"),
    ],
)
def test_a_rebuild_gets_an_inferred_cause(between, second, cause, log, load):
    rebuilt = claude_answer("b", **{"at": 20, "read": 0, "written": 50_100} | second)
    assert causes(load(jsonl(log, [claude_answer("a", 0, 0, 50_000), *between, rebuilt]))) == [None, cause]


def test_only_the_last_write_of_a_healthy_session_is_unread(log, load):
    rows = [claude_answer("a", 0, 0, 50_000), claude_answer("b", 9, 50_000, 700), claude_answer("c", 20, 50_700, 300)]
    assert load(jsonl(log, rows)).totals.unread_write_tokens == 300


def test_the_granted_lifetime_decides_expiry(log, load):
    rows = [claude_answer(name, at, 0, 50_000, ttl="1h") for name, at in (("a", 0), ("b", 900), ("c", 5000))]
    assert causes(load(jsonl(log, rows))) == [None, "unexplained", "expired"]


def test_subagents_are_chains_of_their_own(tmp_path, load):
    nested = tmp_path / "session-1" / "subagents" / "workflows" / "run"
    nested.mkdir(parents=True)
    old = [
        claude_row("user", 3, isSidechain=True, uuid="old-agent"),
        claude_answer("o", 4, 0, 7000, isSidechain=True, parentUuid="old-agent"),
    ]
    main = [claude_answer("a", 0, 0, 50_000), *old, claude_answer("b", 30, 50_000, 200)]
    jsonl(tmp_path / "session-1.jsonl", main)
    jsonl(tmp_path / "session-2.jsonl", [row | {"sessionId": "session-2"} for row in main])
    agent = {"isSidechain": True, "agentId": "x"}
    jsonl(
        nested / "agent-x.jsonl", [claude_answer("c", 9, 0, 9000, **agent), claude_answer("d", 15, 9000, 90, **agent)]
    )
    analysis = load(tmp_path)
    assert [verdict.conversation for verdict in analysis.requests] == [1, 2, 3, 3, 1]
    assert (analysis.findings, analysis.duplicates) == ([], 3)


def test_a_capture_with_bodies_replaces_the_transcript_row(lines, log, load):
    rows = [claude_row("assistant", at, message=line["response"]["body"]) for at, line in enumerate(lines)]
    analysis = load(jsonl(log, rows), foreign.claude_tap(lines, log.with_name("tap")))
    assert [verdict.evidence for verdict in analysis.requests] == ["observed"] * 4


def test_a_torn_row_costs_only_itself(log, load):
    jsonl(log, [claude_answer("a", 0, 0, 9000), claude_answer("b", 9, 9000, 90)])
    log.write_text(log.read_text() + log.read_text()[:200])
    analysis = load(log)
    assert (len(analysis.requests), [each.line for each in analysis.skipped]) == (2, [3])


def turn(at, name, **context):
    return codex_row("turn_context", at, **{"turn_id": name, "model": "gpt-5.4", "effort": "low"} | context)


def rollout(session="parent", first_turn="turn-1"):
    return [
        codex_row("session_meta", 0, id=session, model_provider="openai"),
        turn(0, first_turn),
        codex_row("response_item", 1, type="message", role="user"),
        codex_row("event_msg", 1, type="token_count", info=None),
        codex_row("response_item", 5, type="function_call"),
        codex_row("response_item", 6, type="function_call_output"),
        codex_count(6, 20_000, 20_000, 0),
        codex_count(7, 20_000, 20_000, 0),
        codex_row("response_item", 9, type="message", role="assistant"),
        codex_count(9, 41_000, 21_000, 19_968),
    ]


def test_repeated_rows_count_once(log, load):
    requests = load(jsonl(log, rollout())).requests
    assert [(v.exchange.started_at - START, v.usage.uncached, v.usage.cache_read) for v in requests] == [
        (1, 20_000, 0),
        (6, 1032, 19_968),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([turn(20, "turn-2", effort="high")], "setting-changed"),
        ([turn(20, "turn-2", model="gpt-5.5")], "model-changed"),
        ([turn(9000, "turn-2")], "expired"),
        ([codex_row("compacted", 20, message="summary")], "compaction"),
    ],
)
def test_a_rollout_rebuild_gets_an_inferred_cause(rows, cause, log, load):
    at = 9001 if cause == "expired" else 30
    assert causes(load(jsonl(log, [*rollout(), *rows, codex_count(at, 63_000, 22_000, 0)]))) == [None, None, cause]


@pytest.mark.parametrize("ids", [("parent", "turn-1", "fork"), tuple(f"019ddd6f-{n}000-7000-8000-0" for n in "123")])
def test_a_fork_does_not_count_its_parent_again(ids, tmp_path, load):
    parent, first_turn, fork = ids
    copied = [row | {"timestamp": foreign.iso(START + 60)} for row in rollout(parent, first_turn)]
    own = [turn(61, "019ddd6f-4000-7000-8000-0"), codex_count(70, 63_000, 22_000, 20_992)]
    jsonl(tmp_path / "rollout-1.jsonl", rollout(parent, first_turn))
    foreign.zstd(
        [codex_row("session_meta", 60, id=fork, forked_from_id=parent), *copied, *own], tmp_path / "rollout-2.jsonl.zst"
    )
    assert [verdict.digest.session for verdict in load(tmp_path).requests] == [parent, parent, fork]


def test_separate_sessions_with_equal_counts_both_count(tmp_path, load):
    for name in "ab":
        jsonl(tmp_path / name, rollout(name, f"turn-{name}"))
    assert len(load(tmp_path).requests) == 4


@pytest.mark.parametrize("order", [1, -1])
def test_a_call_in_both_kinds_of_row_counts_once(order, log, load):
    count = codex_count(20, 63_000, 22_000, 20_992)
    usage = count["payload"]["info"]["last_token_usage"]
    record = codex_row("token_usage_record", 20, response_id="resp_0123456789ab", usage=usage)
    requests = load(jsonl(log, [*rollout(), *[count, record][::order], record])).requests
    assert (len(requests), requests[-1].digest.outcome.id) == (3, "resp_0123456789ab")
