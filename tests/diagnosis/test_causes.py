"""Each cause, in each API shape in which it can happen."""

import pytest

from tests.traffic import MARKED, PROVIDERS, Block, Traffic

EXPIRING = [name for name in PROVIDERS if name != "vllm"]


@pytest.fixture(params=PROVIDERS)
def traffic(request):
    return Traffic(request.param)


def under_way(traffic):
    agent = traffic.agent()
    traffic.ask(agent)
    traffic.use_tool(agent)
    traffic.ask(agent)
    traffic.use_tool(agent)
    return agent


def assert_one_miss(traffic, agent, cause, **options):
    """The next call misses for this cause and loses what it shares with the last; the one after is healthy."""
    traffic.ask(agent, **options)
    traffic.ask(agent)
    *before, missed, after = traffic.analyze().requests
    assert [verdict.cause for verdict in (*before, missed, after)] == [None] * len(before) + [cause, None]
    assert missed.baseline is before[-1]
    assert missed.conversation == before[-1].conversation
    return missed


def assert_lost_everything_shared(missed):
    shared = missed.baseline.usage.prompt - missed.usage.cache_read
    assert missed.lost_tokens == pytest.approx(shared, abs=140)


@pytest.mark.parametrize(
    ("before", "after", "subject"),
    [
        ("Now: 2026-12-16T14:00:20Z", "Now: 2026-12-16T14:00:40Z", "The time"),
        ("It is 9:59 AM.", "It is 10:00 AM.", "The time"),
        ("Today is Wednesday, December 31, 2026.", "Today is Thursday, January 1, 2027.", "The date"),
        ("Trace 6b3bd322-1f5a-4888-9197-15557776d1ff", "Trace 858e97fe-dcce-4a74-bbec-5ac72d90bdc2", "An id"),
        ("Session: sess_Kx9mPqRs", "Session: sess_aB3dEfGh", "An id"),
        ("Request id: XkWpQzLmTrVb", "Request id: aBqzRtYuWePo", "An id"),
        ("Nonce q+Zk/TbWxRvLpnMa==", "Nonce /HuYe+cDfGsJoiBt==", "An id"),
        ("Working in /tmp/run_k3j9x2m4q8w1z5", "Working in /tmp/run_a7b2c9d4e1f6g3", "An id"),
        ("It is Thu Dec 31, in UTC.", "It is Fri Jan  1, in UTC.", "The date"),
        ("Built by 2.1.90.225; cch=abcde;", "Built by 2.1.90.c55; cch=10f2b;", "An id"),
        ("Elapsed: 45s.", "Elapsed: 1m 5s.", "The time"),
        ("It is the 1st of the month.", "It is the 2nd of the month.", "A number"),
        ("Step  9/40, 2 retries are left: 2 steps.", "Step 10/40, 2 retries are left: 1 step.", "A number"),
        ("Step 9 of 40.", "Step 10 of 40.", "A number"),
        ("You are helping Ada Lovelace.", "You are helping Bo.", "The user name"),
        ("username: ada", "username: bo_b", "The user name"),
    ],
)
def test_a_volatile_value_in_the_system_prompt(traffic, before, after, subject):
    agent = traffic.agent()
    rules = agent.system
    agent.system = f"{before}\n{rules}"
    traffic.ask(agent)
    traffic.use_tool(agent)
    agent.system = f"{after}\n{rules}"
    missed = assert_one_miss(traffic, agent, "volatile-value")
    assert missed.fault.summary == f"{subject} changes in the system prompt"
    assert_lost_everything_shared(missed)


def test_an_id_on_the_last_line_of_the_system_prompt(traffic):
    agent = traffic.agent()
    rules = agent.system
    for number in range(4):
        agent.system = f"{rules}\nmessage_id: {traffic.random.getrandbits(128):032x}"
        traffic.ask(agent) if number % 2 == 0 else traffic.use_tool(agent)
    assert traffic.causes() == [None, *["volatile-value"] * 3]
    assert [finding.count for finding in traffic.analyze().findings] == [3]


def test_a_clock_in_separate_calls_that_share_no_block(traffic):
    agent = traffic.agent(tools=[], mark_newest=traffic.name == "gpt-5.6")
    opening, rest = traffic.text(100), agent.system
    for second in range(3):
        agent.system, agent.history = f"{opening}\nNow: 14:00:{second:02}\n{rest}", []
        traffic.ask(agent)
    assert traffic.causes() == [None, "volatile-value", "volatile-value"]


def test_a_clock_in_conversations_that_take_turns(traffic):
    first = traffic.agent()
    agents, rules = [first, *(traffic.agent(tools=first.tools) for _ in range(2))], first.system
    for second, index in enumerate([0, 1, 2, 1, 0, 2]):
        agents[index].system = f"Now: 14:00:{second:02}\n{rules}"
        traffic.ask(agents[index])
    verdicts = traffic.analyze().requests
    assert [verdict.cause for verdict in verdicts] == [None, *["volatile-value"] * 5]
    assert [verdict.baseline.number for verdict in verdicts[3:]] == [2, 1, 3]
    assert [verdict.conversation for verdict in verdicts] == [1, 2, 3, 2, 1, 3]


def test_an_id_in_a_tool(traffic):
    agent = traffic.agent()
    tool = agent.tools[2]
    agent.tools[2] = tool | {"description": f"{tool['description']} See https://example.com/s/17e78d32d3ca"}
    traffic.ask(agent)
    traffic.use_tool(agent)
    agent.tools[2] = tool | {"description": f"{tool['description']} See https://example.com/s/943409f55787"}
    assert assert_one_miss(traffic, agent, "volatile-value").divergence.path.endswith(".description")


def test_an_edited_system_prompt(traffic):
    agent = under_way(traffic)
    agent.system = f"Never promise a delivery date.\n{agent.system}"
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "system-edited"))


def test_shuffled_tools(traffic):
    agent = under_way(traffic)
    agent.tools[1], agent.tools[3] = agent.tools[3], agent.tools[1]
    missed = assert_one_miss(traffic, agent, "tools-reordered")
    assert "[1]" in missed.divergence.path
    assert_lost_everything_shared(missed)


@pytest.mark.parametrize("change", ["insert", "append", "remove", "remove last", "edit"])
def test_changed_tools(traffic, change):
    agent = under_way(traffic)
    look_up, refund, *rest = agent.tools
    agent.tools = {
        "insert": [look_up, traffic.tool("late"), refund, *rest],
        "append": [*agent.tools, traffic.tool("late")],
        "remove": [look_up, *rest],
        "remove last": agent.tools[:-1],
        "edit": [look_up, traffic.tool("refund"), *rest],
    }[change]
    assert "ools" in assert_one_miss(traffic, agent, "tools-changed").divergence.path


def test_keys_in_another_order_in_a_schema(traffic):
    agent = under_way(traffic)
    schema = agent.tools[1]["parameters"]
    reordered = schema | {"properties": dict(reversed(schema["properties"].items()))}
    agent.tools[1] = agent.tools[1] | {"parameters": reordered}
    assert assert_one_miss(traffic, agent, "key-order").divergence.path.endswith(".properties")


def test_arguments_serialised_again(traffic):
    agent = under_way(traffic)
    agent.history[2].text = '{"reason":"late","order":"A1"}'
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "key-order"))


@pytest.mark.parametrize("change", [lambda t: t + "\n", lambda t: t.replace("\n", "\r\n"), lambda t: "\u200b" + t])
@pytest.mark.parametrize("index", [0, 3])
def test_white_space_in_an_old_message(traffic, change, index):
    agent = under_way(traffic)
    agent.history[index].text = change(agent.history[index].text)
    assert_one_miss(traffic, agent, "whitespace")


def test_an_old_message_replayed_with_other_text(traffic):
    agent = under_way(traffic)
    agent.history[0].text = f"<queued>Handle this next.</queued>\n{agent.history[0].text}"
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "history-edited"))


def test_a_sliding_window(traffic):
    agent = traffic.agent()
    for _ in range(4):
        traffic.ask(agent)
    for _ in range(2):
        del agent.history[:2]
        traffic.ask(agent)
    verdicts = traffic.analyze().requests
    assert [verdict.cause for verdict in verdicts] == [None] * 4 + ["history-trimmed"] * 2
    assert [verdict.baseline.number for verdict in verdicts[4:]] == [4, 5]
    assert all(verdict.lost_tokens < verdict.usage.prompt - verdict.usage.cache_read - 400 for verdict in verdicts[4:])


def test_an_old_result_replaced_by_a_stub(traffic):
    agent = under_way(traffic)
    agent.history[3].text = "[output removed]"
    assert_one_miss(traffic, agent, "history-trimmed")


@pytest.mark.parametrize("name", [name for name in PROVIDERS if name not in ("gpt-4o", "gpt-5")])
def test_reasoning_that_the_client_drops(name):
    traffic = Traffic(name)
    agent = traffic.agent()
    for _ in range(3):
        traffic.ask(agent)
        agent.history.insert(-1, Block("assistant", traffic.text(120), "thinking"))
    agent.history = [block for block in agent.history if block.kind != "thinking"]
    assert "not sent back" in assert_one_miss(traffic, agent, "thinking-dropped").fault.summary


def test_compaction_is_shown_and_is_no_waste(traffic):
    agent = under_way(traffic)
    agent.history = []
    missed = assert_one_miss(
        traffic, agent, "compaction", text=f"Summary of the conversation so far:\n{traffic.text(300)}"
    )
    assert missed.lost_tokens == 0
    assert not missed.wasted_usd


@pytest.mark.parametrize(
    ("opening", "cause"), [("[Context compacted]", "compaction"), ("[Earlier turns removed]", "history-trimmed")]
)
def test_recent_turns_that_are_kept_behind_a_summary_or_a_stub(traffic, opening, cause):
    agent = under_way(traffic)
    agent.history[:5] = [Block("user", opening), Block("assistant", "Understood.")]
    traffic.ask(agent)
    assert traffic.causes()[-1] == cause


def test_a_system_prompt_that_is_wholly_rewritten(traffic):
    agent = under_way(traffic)
    agent.system = f"You are a pirate.\n{agent.system.upper()[::-1]}\n{traffic.text(400)}"
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "system-edited"))


def test_on_bedrock_a_new_key_is_a_cause_and_a_new_signature_is_not():
    traffic = Traffic("bedrock")
    agent = under_way(traffic)
    agent.key = "redacted:bbbb"
    traffic.ask(agent, miss=True)
    assert traffic.causes()[-1] == "scope-changed"
    for number, line in enumerate(traffic.lines):
        line["request"]["headers"] = {"authorization": f"redacted:{number}"}
    assert traffic.causes() == [None, None, None, None, "unexplained"]


@pytest.mark.parametrize("name", EXPIRING)
def test_a_long_pause(name):
    traffic = Traffic(name)
    missed = assert_one_miss(traffic, under_way(traffic), "expired", after=5400)
    assert "90 min" in missed.fault.detail
    assert_lost_everything_shared(missed)


def test_a_lifetime_that_chat_completions_lacks_is_not_advised_there():
    traffic = Traffic("gpt-5.6")
    assert "`cachescope plan`" in assert_one_miss(traffic, under_way(traffic), "expired", after=5400).fault.fix
    traffic = Traffic("gpt-4o")
    agent = traffic.agent(model="gpt-5.6-terra")
    traffic.ask(agent)
    assert "Only the Responses API" in assert_one_miss(traffic, agent, "expired", after=5400).fault.fix


def test_workers_that_start_together(traffic):
    agent = traffic.agent()
    for wait in (20, 0.2, 0.2, 20):
        agent.history = []
        traffic.ask(agent, after=wait)
    causes = traffic.causes()
    # DeepSeek would not have stored a prefix that only one request had shown.
    assert causes[2:] == ["concurrent", None]
    assert causes[1] == "concurrent" or traffic.name == "deepseek"


def test_another_model(traffic):
    agent = under_way(traffic)
    swaps = {
        "sonnet-4": "opus-4",
        "terra": "sol",
        "mini": "nano",
        "4o": "4.1",
        "3.5": "3.8",
        "v4-pro": "flash",
        "7b": "9b",
    }
    old = next(old for old in swaps if old in traffic.provider.model)
    agent.model = traffic.provider.model.replace(old, swaps[old])
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "model-changed"))


@pytest.mark.parametrize("name", [name for name in EXPIRING if name != "bedrock"])
def test_another_key(name):
    traffic = Traffic(name)
    agent = under_way(traffic)
    agent.key = "redacted:bbbb"
    assert_lost_everything_shared(assert_one_miss(traffic, agent, "scope-changed"))


@pytest.mark.parametrize(
    ("name", "extra", "cause"),
    [
        ("anthropic", {"tool_choice": {"type": "any"}}, "setting-changed"),
        ("anthropic", {"thinking": {"type": "enabled", "budget_tokens": 2000}}, "setting-changed"),
        ("gpt-5.6", {"reasoning": {"effort": "high"}}, "setting-changed"),
        ("gpt-4o", {"response_format": {"type": "json_object"}}, "setting-changed"),
        ("gemini", {"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}}, "setting-changed"),
        ("gpt-5.6", {"prompt_cache_key": "other"}, "scope-changed"),
        ("gpt-4o", {"prompt_cache_key": "other"}, "scope-changed"),
        ("deepseek", {"user_id": "other"}, "scope-changed"),
        ("vllm", {"cache_salt": "other"}, "scope-changed"),
    ],
)
def test_a_keyed_parameter(name, extra, cause):
    traffic = Traffic(name)
    agent = under_way(traffic)
    agent.extra = extra
    assert_one_miss(traffic, agent, cause)


def test_a_miss_that_is_the_providers(traffic):
    missed = assert_one_miss(traffic, under_way(traffic), "unexplained", miss=True)
    assert missed.fault.kind == "provider"
    assert_lost_everything_shared(missed)


@pytest.mark.parametrize("name", MARKED)
def test_no_marker(name):
    traffic = Traffic(name)
    agent = traffic.agent(mark_system=False, mark_newest=False)
    for _ in range(3):
        traffic.ask(agent)
    assert traffic.causes() == [None, "no-breakpoint", "no-breakpoint"]


@pytest.mark.parametrize("name", MARKED)
def test_a_marker_that_stays_behind(name):
    traffic = Traffic(name)
    agent = traffic.agent(mark_newest=False, history=[Block("user", traffic.text(300), marked=True)])
    traffic.send(agent)
    for _ in range(3):
        agent.history.append(Block("assistant", traffic.text(60)))
        agent.history.append(Block("user", traffic.text(300)))
        traffic.send(agent)
    assert traffic.causes() == [None, None, "misplaced-breakpoint", "misplaced-breakpoint"]


@pytest.mark.parametrize("name", [*MARKED, "gpt-5.6"])
@pytest.mark.parametrize("reminder", ["<reminder>{} steps left</reminder>", "<reminder>Be brief.</reminder>"])
def test_a_marker_on_a_reminder_that_is_never_sent_again(name, reminder):
    traffic = Traffic(name)
    agent = traffic.agent()
    for step in range(4):
        agent.history.append(Block("user", traffic.text(350)))
        traffic.ask(agent, reminder.format(step))
        del agent.history[-2]
    assert traffic.causes() == [None, *["misplaced-breakpoint"] * 3]


@pytest.mark.parametrize("name", [*MARKED, "gpt-5.6"])
def test_a_reminder_appended_to_the_newest_message(name):
    traffic = Traffic(name)
    agent = traffic.agent()
    for _ in range(3):
        question = traffic.text(350)
        traffic.ask(agent, f"{question}\n<reminder>Be brief.</reminder>")
        agent.history[-2].text = question
    assert traffic.causes() == [None, "misplaced-breakpoint", "misplaced-breakpoint"]


@pytest.mark.parametrize("name", MARKED)
def test_a_marker_only_on_the_question(name):
    traffic = Traffic(name)
    agent = traffic.agent(mark_system=False)
    for _ in range(3):
        agent.history = []
        traffic.ask(agent)
    assert traffic.causes() == [None, "misplaced-breakpoint", "misplaced-breakpoint"]


@pytest.mark.parametrize("name", [*MARKED, "gpt-5.6"])
def test_a_turn_of_many_blocks(name):
    traffic = Traffic(name)
    agent = under_way(traffic)
    agent.history += [Block("user", traffic.text(40)) for _ in range(24)]
    assert_one_miss(traffic, agent, "lookback")


@pytest.mark.parametrize("name", MARKED)
def test_a_marked_prompt_that_is_too_short(name):
    traffic = Traffic(name)
    agent = traffic.agent(system=traffic.text(300), tools=[])
    traffic.ask(agent, "Where is my parcel?")
    traffic.ask(agent, "And the invoice?")
    assert traffic.causes() == [None, "below-minimum"]


def test_a_second_fault_behind_the_first(traffic):
    agent = under_way(traffic)
    agent.tools.reverse()
    agent.history[3].text += "\n"
    assert [fault.cause for fault in assert_one_miss(traffic, agent, "tools-reordered").faults] == [
        "tools-reordered",
        "whitespace",
    ]
    assert [(f.cause, f.count, len(f.hidden)) for f in traffic.analyze().findings] == [
        ("tools-reordered", 1, 0),
        ("whitespace", 0, 1),
    ]


def test_a_clock_that_hides_a_missing_marker():
    traffic = Traffic()
    agent = traffic.agent(mark_system=False, mark_newest=False)
    rules = agent.system
    for second in range(2):
        agent.system = f"Now: 14:00:0{second}\n{rules}"
        traffic.ask(agent)
    assert [fault.cause for fault in traffic.analyze().requests[1].faults] == ["volatile-value", "no-breakpoint"]
