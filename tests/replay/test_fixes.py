"""A miss is reproduced, mended, and then hits."""

import pytest

from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze
from cachescope.replay.bench import Bench
from cachescope.replay.changes import Hunk
from cachescope.replay.isolation import isolated
from tests.replay.benches import bench_of, clock_traffic
from tests.traffic import MARKED, PROVIDERS, Block, Traffic, exchange

NOT_MECHANICAL = {"below-minimum.haiku", "compacted.anthropic", "idle-too-long.anthropic"}


def prove(bench, cause):
    before = bench.run()
    assert (bench.verdict.cause, before.request.cause, before.result) == (cause, cause, "miss")
    assert bench.fix() and bench.state.changes
    after = bench.run()
    assert (after.result, after.standing) == ("hit", "predicted")
    gained = after.request.usage.cache_read - before.request.usage.cache_read
    assert gained >= 0.8 * before.request.lost_tokens
    assert bench.predict(isolated(bench.draft)).result == "hit"
    return bench.draft


def test_every_shared_case(shared):
    mended = set()
    for log in sorted((shared / "cases").glob("*.jsonl")):
        for verdict in analyze([log], config=Config()).requests:
            if verdict.cause == "unexplained":
                bench = Bench(verdict, Config())
                assert not bench.fix() and "does not reproduce" in bench.advice()
            elif verdict.cause and log.stem in NOT_MECHANICAL:
                bench = Bench(verdict, Config())
                assert bench.run().request.cause == verdict.cause
                assert not bench.fix() and "no mechanical fix" in bench.advice()
            elif verdict.cause:
                prove(Bench(verdict, Config()), verdict.cause)
                mended.add(log.stem)
    assert len(mended) >= 38


def conversation(provider, **changes):
    traffic = Traffic(provider)
    agent = traffic.agent(**changes)
    traffic.ask(agent)
    traffic.use_tool(agent)
    traffic.ask(agent)
    return traffic, agent


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_clock_stays_in_the_message_that_was_newest(provider):
    draft = prove(bench_of(clock_traffic(provider).lines), "volatile-value")
    clocks = [[part.text[-8:] for part in side.parts if "Current time" in part.text] for side in draft.pair]
    assert clocks == [["14:10:00"], ["14:10:00", "14:11:00"]]
    assert all(part.role == "user" for side in draft.pair for part in side.parts if "Current time" in part.text)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_clock_in_a_tool_loop(provider):
    traffic = Traffic(provider)
    agent = traffic.agent()
    manual = agent.system
    for minute, turn in enumerate((traffic.ask, traffic.use_tool, traffic.use_tool), 10):
        agent.system = f"Now: 14:{minute}\n{manual}"
        turn(agent)
    prove(bench_of(traffic.lines), "volatile-value")


def reverse_tools(agent):
    agent.tools.reverse()


def reorder_schema(agent):
    schema = agent.tools[0]["parameters"]
    agent.tools[0] = agent.tools[0] | {"parameters": dict(reversed(schema.items()))}


def add_tool(agent):
    agent.tools.insert(0, agent.tools[0] | {"name": "archive"})


def drop_tool(agent):
    del agent.tools[0]


def add_rule(agent):
    agent.system = f"Never promise a refund.\n{agent.system}"


def pad_message(agent):
    agent.history[0].text = " " + agent.history[0].text


def drop_turn(agent):
    del agent.history[:4]


def insert_turn(agent):
    agent.history[:0] = [Block("user", "Remember the rules."), Block("assistant", "I will.")]


CHANGES = {
    reverse_tools: "tools-reordered",
    reorder_schema: "key-order",
    add_tool: "tools-changed",
    drop_tool: "tools-changed",
    add_rule: "system-edited",
    pad_message: "whitespace",
    drop_turn: "history-trimmed",
    insert_turn: "history-edited",
}


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("change", CHANGES)
def test_changes_of_content_in_every_shape(provider, change):
    traffic, agent = conversation(provider)
    change(agent)
    traffic.ask(agent, "And the parcel?")
    draft = prove(bench_of(traffic.lines), CHANGES[change])
    assert draft.request.parts[-1].text.startswith("And the parcel?")
    assert len(draft.request.prompt.history) == len(draft.baseline.prompt.history) + 2


@pytest.mark.parametrize("provider", MARKED)
def test_a_fault_behind_the_first_is_mended_in_the_same_step(provider):
    bench = bench_of(clock_traffic(provider, mark_system=False, mark_newest=False).lines)
    assert len(prove(bench, "volatile-value").steps) == 2
    bench.undo()
    assert bench.draft is bench.logged


@pytest.mark.parametrize("provider", MARKED)
def test_expiry_and_concurrency(provider):
    traffic, agent = conversation(provider)
    traffic.ask(agent, after=1200)
    assert set(prove(bench_of(traffic.lines), "expired").request.markers.values()) == {3600}
    traffic = Traffic(provider)
    agent = traffic.agent()
    agent.history.append(Block("user", "Hello"))
    traffic.send(agent)
    traffic.send(agent, after=0.5)
    assert prove(bench_of(traffic.lines), "concurrent").gap is None


@pytest.mark.parametrize(
    ("provider", "model"), [("bedrock", "global.anthropic.claude-opus-4-8"), ("gemini", "gemini-3.8-flash")]
)
def test_a_model_that_is_named_in_the_url(provider, model):
    traffic, agent = conversation(provider)
    agent.model = model
    traffic.ask(agent)
    assert prove(bench_of(traffic.lines), "model-changed").request.url == traffic.lines[0]["request"]["url"]


def one_shots(*bodies, url="https://api.anthropic.com/v1/messages", model="claude-sonnet-4-6"):
    return bench_of([exchange(url, {"model": model} | body, at=10 * n) for n, body in enumerate(bodies)])


def test_only_the_sentence_moves_from_a_prompt_on_one_line():
    manual = Traffic().text(1500).replace("\n", " ")
    marked = {"type": "text", "cache_control": {"type": "ephemeral"}}
    bench = one_shots(
        *(
            {
                "system": [marked | {"text": f"Be brief. It is 09:{n}. {manual}"}],
                "messages": [{"role": "user", "content": f"Question {n}?"}],
            }
            for n in (15, 16)
        )
    )
    body = prove(bench, "volatile-value").request.body()
    assert body["system"][0]["text"] == f"Be brief. {manual}"
    assert body["messages"][0]["content"] == "Question 16?\n\nIt is 09:16."


def test_a_block_that_is_only_a_clock_is_taken_out():
    manual = {"type": "text", "text": Traffic().text(1500), "cache_control": {"type": "ephemeral"}}
    asked = [{"role": "user", "content": "Hi"}]
    bench = one_shots(*({"system": [{"type": "text", "text": f"09:{n}"}, manual], "messages": asked} for n in (15, 16)))
    assert prove(bench, "volatile-value").request.body()["system"] == [manual]


def test_a_document_is_split_from_the_question_that_shares_its_block():
    document = Traffic().text(3000)
    questions = ("Who signed it?", "When does the lease end, and can it be renewed?")
    bench = one_shots(*({"messages": [{"role": "user", "content": f"{document}\n{text}"}]} for text in questions))
    first, second = prove(bench, "no-breakpoint").request.body()["messages"][0]["content"]
    assert (first["text"], second) == (f"{document}\n", {"type": "text", "text": questions[1]})
    assert first["cache_control"]


def test_a_clock_ahead_of_a_document_goes_behind_it_and_a_marker():
    document = Traffic().text(3000)
    bench = one_shots(*({"messages": [{"role": "user", "content": f"Now 09:{n}\n{document}"}]} for n in (15, 16)))
    first, second = prove(bench, "volatile-value").request.body()["messages"][0]["content"]
    assert (first["text"].strip(), second["text"]) == (document, "Now 09:16") and first["cache_control"]


def test_a_stored_history_is_sent_in_full():
    url, manual = "https://api.openai.com/v1/responses", Traffic().text(2000)
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]}
    first = {"model": "gpt-5.6-terra", "instructions": f"Time: 09:15\n{manual}", "input": Traffic().text(200)}
    second = first | {"instructions": f"Time: 09:16\n{manual}", "input": "Go on", "previous_response_id": "resp_1"}
    bench = bench_of([exchange(url, first, {"id": "resp_1", "output": [said]}, 0), exchange(url, second, at=9)])
    body = bench.draft.request.body()
    assert "previous_response_id" not in body
    assert [item["role"] for item in body["input"]] == ["user", "assistant", "user"]
    prove(bench, "volatile-value")


def test_thinking_that_is_bound_to_its_prefix_is_dropped_from_both():
    traffic = Traffic()
    agent = traffic.agent(model="claude-opus-5-6")
    manual = agent.system
    agent.history += [Block("user", "Hi"), Block("assistant", "Let me see.", "thinking"), Block("assistant", "Yes?")]
    for minute in (10, 11):
        agent.system = f"Now: 14:{minute}\n{manual}"
        traffic.ask(agent)
    bench = bench_of(traffic.lines)
    assert b'"thinking"' in bench.draft.baseline.data
    assert not any(b'"thinking"' in side.data for side in isolated(bench.draft).pair)
    draft = prove(bench, "volatile-value")
    assert not any(b'"thinking"' in side.data for side in draft.pair)
    assert "Thinking blocks are dropped from both" in draft.notes[0]


def test_the_diff_is_small():
    bench = bench_of(clock_traffic().lines)
    bench.fix()
    assert bench.state.changes == [
        Hunk("system[0].text", ("Current time: 14:10:00",), (), "baseline"),
        Hunk("messages[0].content[0].text", (), ("Current time: 14:10:00",), "both"),
        Hunk("system[0].text", ("Current time: 14:11:00",), (), "request"),
        Hunk("messages[2].content[0].text", (), ("Current time: 14:11:00",), "request"),
    ]
