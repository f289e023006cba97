"""The policy: that it is the cheapest, and that it costs what the plan promised."""

import json
import random
from itertools import combinations, combinations_with_replacement

import pytest

from cachescope import analyze
from cachescope.engine.config import Config
from cachescope.plan import planner, search
from cachescope.plan.calls import prepare
from cachescope.plan.code import code
from cachescope.plan.policy import NEWEST, Policy, Spot
from cachescope.plan.simulation import simulate
from tests.plan import apps
from tests.plan.sandboxed import cost, pasted, plan_of, send
from tests.traffic import MARKED, Block, Traffic, analyze_lines, exchange

SYSTEM = "5m on the last system block"
ANSWERS = {
    apps.unmarked_chat: f"{SYSTEM}, 5m on the newest message",
    apps.slow_chat: "1h on the last system block, 1h on the newest message",
    apps.rare_visitors: "1h on the last system block, 5m on the newest message",
    apps.questions: SYSTEM,
    apps.about_a_document: "5m on the end of the prefix that conversations share",
    apps.rare_questions: "no markers",
    apps.reminded: f"{SYSTEM}, 5m on the second-to-last block",
    apps.long_turns: f"{SYSTEM}, 5m on the message that was newest in the previous call, 5m on the newest message",
    apps.many_tenants: "5m on the last tool",
}


def kept_promise(lines):
    lines = send(lines)
    plan = plan_of(lines)
    [advice] = plan.advice
    best = advice.choice.best
    assert plan.as_is.usd == pytest.approx(cost(lines), rel=0.002)
    assert best.cost.usd <= plan.as_is.usd
    if best.policy:
        assert cost(send(lines, pasted(advice, advice.code))) == pytest.approx(best.cost.usd, rel=0.002)
    return best.policy


@pytest.mark.parametrize("provider", MARKED)
@pytest.mark.parametrize("app", ANSWERS)
def test_the_printed_code_costs_what_was_promised(app, provider):
    assert str(kept_promise(app(provider).lines)) == ANSWERS[app]


@pytest.mark.parametrize(
    ("app", "answer"),
    [
        (apps.chat, "None"),
        (apps.about_a_document, "30m on the end of the prefix that conversations share"),
        (apps.rare_questions, "no markers"),
        (lambda provider: apps.chat(provider, pause=4000, turns=8), "12h on the newest message"),
    ],
)
def test_openai_markers_cost_what_was_promised(app, answer):
    assert str(kept_promise(app("gpt-5.6").lines)) == answer


def test_good_markers_are_left_alone():
    plan = plan_of(apps.chat().lines)
    assert plan.advice[0].choice.best.policy is None
    assert plan.saving(plan.recommended) == 0


def test_a_marker_goes_on_the_stable_block_of_a_system_prompt():
    traffic = apps.questions()
    for line in traffic.lines:
        line["request"]["body"]["system"] = [
            {"type": "text", "text": line["request"]["body"]["system"][0]["text"]},
            {"type": "text", "text": traffic.text(600), "cache_control": {"type": "ephemeral"}},
        ]
    assert str(kept_promise(traffic.lines)) == "5m on system block 1"


def test_the_code_copes_with_calls_that_lack_a_place():
    traffic = apps.many_tenants()
    traffic.ask(traffic.agent(tools=[]))
    del traffic.lines[-1]["request"]["body"]["tools"]
    assert str(kept_promise(traffic.lines)) == "5m on the last tool"


def mixed(seed):
    """A few kinds of agent, which may share tools, a system prompt and a document, with pauses of every length."""
    traffic, chance = Traffic(seed=seed), random.Random(seed)
    tools = [traffic.tool(f"tool_{number}") for number in range(14)]
    systems, document = [traffic.text(600) for _ in range(chance.randint(1, 3))], traffic.text(900)
    pauses = chance.choice([[5, 30], [5, 30, 400], [400, 2000], [30, 400, 5000]])
    agents, staying = [], chance.random()
    for _ in range(24):
        if not agents or chance.random() > staying:
            markers = {"mark_system": chance.random() < 0.5, "mark_newest": chance.random() < 0.5}
            history = [Block("user", document)] * (seed % 2)
            agents.append(traffic.agent(system=chance.choice(systems), tools=tools, history=history, **markers))
        traffic.ask(chance.choice(agents[-3:]), after=chance.choice(pauses))
    return traffic


@pytest.mark.parametrize("seed", range(12))
def test_pruning_never_loses_the_cheapest_policy(seed):
    analysis = mixed(seed).analyze()
    calls, advice = prepare(analysis.requests), planner.make_plan(analysis).advice[0]
    spots = [Spot("tools"), Spot("system"), Spot("shared", 1), NEWEST]
    cheapest = min(
        simulate(Policy(tuple(zip(places, ttls, strict=True))).apply(calls)).usd
        for count in range(5)
        for places in combinations(spots, count)
        for ttls in combinations_with_replacement([300] if advice.ttl_doubt else [3600, 300], count)
    )
    assert advice.choice.best.cost.usd <= cheapest * 1.001


@pytest.mark.parametrize("seed", range(6))
def test_mixed_traffic_keeps_the_promise(seed):
    kept_promise(mixed(seed).lines)


def test_a_sample_finds_the_same_policy_and_prices_it_on_every_call(monkeypatch):
    lines = apps.rare_visitors().lines
    whole = plan_of(lines).advice[0].choice
    monkeypatch.setattr(planner, "EFFORT", 1)
    monkeypatch.setattr(search, "_SMALLEST_SAMPLE", 8)
    sampled = plan_of(lines).advice[0].choice
    assert sampled.best == whole.best
    assert len(sampled.tried) < len(whole.tried)


def test_each_model_gets_its_own_policy():
    lines = apps.questions().lines + apps.unmarked_chat("bedrock").lines + apps.chat("gpt-4o").lines
    policies = {
        advice.request.api: advice.choice and str(advice.choice.best.policy) for advice in plan_of(lines).advice
    }
    assert policies == {"anthropic": SYSTEM, "converse": ANSWERS[apps.unmarked_chat], "chat": None}


def test_every_policy_keeps_its_promise_on_other_peoples_requests(shared):
    proven = 0
    for log in sorted([*shared.glob("cases/*.jsonl"), *shared.glob("recordings/*.jsonl")]):
        verdicts = analyze([log], config=Config()).requests
        if any(verdict.digest.route.rules.matcher != "breakpoints" or not verdict.rates for verdict in verdicts):
            continue
        bodies = [json.loads(line)["request"] for line in log.read_text().splitlines()]
        lines = send([exchange(each["url"], each["body"], at=10 * n, headers={}) for n, each in enumerate(bodies)])
        [advice, *others], calls = plan_of(lines).advice, prepare(analyze_lines(lines).requests)
        for trial in () if others else advice.choice.tried:
            paid = cost(send(lines, pasted(advice, code(trial.policy, calls))))
            assert paid == pytest.approx(trial.cost.usd, rel=0.005), (log.name, str(trial.policy))
            proven += 1
    assert proven > 200
