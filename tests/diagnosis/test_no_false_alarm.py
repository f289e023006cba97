"""Traffic that looks suspicious and is fine."""

import pytest

from tests.traffic import MARKED, PROVIDERS, Block, Traffic


@pytest.fixture(params=PROVIDERS)
def traffic(request):
    traffic = Traffic(request.param)
    yield traffic
    analysis = traffic.analyze()
    assert len(analysis.requests) == len(traffic.lines) > 1
    assert [(verdict.cause, verdict.lost_tokens) for verdict in analysis.requests] == [(None, 0)] * len(traffic.lines)


def conversations(traffic):
    return [verdict.conversation for verdict in traffic.analyze().requests]


def test_a_tool_loop(traffic):
    agent = traffic.agent()
    traffic.ask(agent)
    for _ in range(3):
        traffic.use_tool(agent)
    assert [verdict.divergence for verdict in traffic.analyze().requests] == [None] * 4


def test_conversations_that_take_turns(traffic):
    first = traffic.agent()
    agents = [first, *(traffic.agent(system=first.system, tools=first.tools) for _ in range(2))]
    for index in (0, 1, 2, 1, 0, 2, 0):
        traffic.ask(agents[index])
    assert conversations(traffic) == [1, 2, 3, 2, 1, 3, 1]


def test_a_clock_that_stays_in_each_message(traffic):
    agent = traffic.agent()
    for second in range(3):
        traffic.ask(agent, f"[14:00:0{second}] {traffic.text(300)}")
    assert conversations(traffic) == [1, 1, 1]


def test_short_turns_with_the_same_answer_are_one_conversation(traffic):
    agent = traffic.agent()
    for question in ("Hi", "Go on", "More", "Go on"):
        traffic.ask(agent, question)
        agent.history[-1].text = "OK"
    assert conversations(traffic) == [1] * 4


def test_a_warm_start(traffic):
    agent = traffic.agent()
    for _ in range(5):
        traffic.ask(agent)
    del traffic.lines[:2]
    assert traffic.analyze().requests[0].usage.cache_read


def test_a_retry_after_an_error(traffic):
    agent = traffic.agent()
    traffic.ask(agent)
    agent.history.append(Block("user", traffic.text(300)))
    traffic.send(agent, status=529)
    traffic.send(agent, after=5)
    first, failed, retry = traffic.analyze().requests
    assert (failed.usage, failed.failed, retry.baseline) == (None, True, first)


@pytest.mark.parametrize("same_tools", [2, 4])
@pytest.mark.parametrize("same_question", [False, True])
def test_another_agent_with_some_of_the_same_tools(traffic, same_tools, same_question):
    lead, helper = traffic.agent(), traffic.agent()
    helper.tools[:same_tools] = lead.tools[:same_tools]
    traffic.ask(lead)
    traffic.ask(lead)
    traffic.ask(helper, lead.history[0].text if same_question else None)
    traffic.ask(helper)
    assert traffic.analyze().requests[3].baseline.number == 3


@pytest.mark.parametrize("data", ["prose", "figures"])
def test_questions_in_one_template(traffic, data):
    agent, opening, closing = traffic.agent(), traffic.text(60), traffic.text(60)
    for _ in range(4):
        rows = "\n".join(f"{traffic.random.randint(1, 999)},{traffic.random.random():.3f}" for _ in range(200))
        agent.history = []
        traffic.ask(agent, f"{opening}\n{rows if data == 'figures' else traffic.text(300)}\n{closing}")
    assert conversations(traffic) == [1, 2, 3, 4]


def test_short_questions_that_differ_in_a_number(traffic):
    agent, opening, closing = traffic.agent(), traffic.text(60), traffic.text(60)
    for order in (75689, 944882, 31):
        agent.history = []
        traffic.ask(agent, f"{opening}\nWhere is order {order}?\n{closing}")
    assert conversations(traffic) == [1, 2, 3]


def test_other_documents_ahead_of_the_same_instruction(traffic):
    agent, instruction = traffic.agent(), traffic.text(300)
    for _ in range(3):
        agent.history = [Block("user", traffic.text(600))]
        traffic.ask(agent, instruction)
    assert conversations(traffic) == [1, 2, 3]


def test_tenants_with_keys_of_their_own(traffic):
    first = traffic.agent()
    second = traffic.agent(system=first.system, tools=first.tools, key="redacted:bbbb")
    if traffic.name in ("bedrock", "vllm"):  # where keys do not separate caches
        second.key = first.key
    for agent in (first, second, first, second):
        traffic.ask(agent, None if agent.history else "Hello, where is my parcel?")
    assert traffic.analyze().requests[3].usage.cache_read


def test_a_fork_from_an_earlier_turn(traffic):
    agent = traffic.agent()
    for _ in range(4):
        traffic.ask(agent)
    del agent.history[4:]
    traffic.ask(agent)
    traffic.ask(agent)
    assert conversations(traffic) == [1] * 6


def test_the_newest_message_edited_and_sent_again(traffic):
    agent = traffic.agent()
    for _ in range(3):
        traffic.ask(agent)
    del agent.history[-2:]
    traffic.ask(agent)
    assert traffic.analyze().requests[3].baseline.number == 3


def test_the_same_request_twice(traffic):
    agent = traffic.agent(history=[Block("user", traffic.text(300))])
    traffic.send(agent)
    traffic.send(agent)
    assert conversations(traffic) == [1, 1]


def test_sampling_settings_and_a_key_of_the_same_workspace(traffic):
    agent = traffic.agent()
    for _ in range(3):
        traffic.ask(agent)
    traffic.lines[1]["request"]["body"]["temperature"] = 0.3
    traffic.lines[2]["request"]["headers"]["x-api-key"] = "redacted:cccc"
    assert conversations(traffic) == [1, 1, 1]


@pytest.mark.parametrize("name", MARKED)
def test_a_long_unmarked_question_after_a_marked_system_prompt(name):
    traffic = Traffic(name)
    agent = traffic.agent(mark_newest=False)
    for words in (3000, 20, 9000, 50):
        agent.history = []
        traffic.ask(agent, traffic.text(words).replace(" ", "  "))
    assert traffic.causes() == [None] * 4
