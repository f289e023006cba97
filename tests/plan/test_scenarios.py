"""The other rows of a plan, and what it says of its own limits."""

import copy
import random
from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from cachescope import LogError, analyze
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.plan.calls import prepare
from cachescope.plan.mending import mend, obstacle
from cachescope.plan.planner import make_plan
from cachescope.report.plan import words
from tests.plan import apps
from tests.plan.sandboxed import cost, plan_of, scenario, send
from tests.traffic import PROVIDERS, Block, Traffic, analyze_lines, records

PRICED = [name for name in PROVIDERS if name != "vllm"]


def said(plan):
    steps = [f"{step.label} {step.title} {step.detail}" for step in words.steps(plan)]
    return "\n".join([*words.headline(plan), *steps, *words.notes(plan)])


@pytest.mark.parametrize("provider", PRICED)
def test_the_unchanged_log_simulates_to_its_bill(provider):
    analysis = apps.chat(provider).analyze()
    plan = make_plan(analysis)
    assert plan.basis.billed.usd == pytest.approx(analysis.totals.cost_usd)
    assert abs(plan.basis.error) < (0.2 if provider in ("gemini", "deepseek") else 0.03)
    assert scenario(plan, "no-caching").cost.usd == pytest.approx(analysis.totals.uncached_cost_usd)


@pytest.mark.parametrize("provider", PRICED)
def test_a_mended_clock_costs_what_the_app_costs_without_one(provider):
    plan = plan_of(send(apps.clocked(provider).lines))
    fixed = cost(send(apps.clocked(provider, clock=False).lines))
    assert scenario(plan, "mended").cost.usd == pytest.approx(fixed, rel=0.02)
    assert [finding.cause for finding in plan.defects] == ["volatile-value"]


def two_faults(clock, shuffled):
    traffic = Traffic()
    agent = traffic.agent()
    system = agent.system
    for turn in range(9):
        agent.system = f"The time is 14:{10 + min(turn, 5) * clock}:00.\n{system}"
        if shuffled and turn in (2, 3, 7):
            agent.tools = agent.tools[1:] + agent.tools[:1]
        traffic.ask(agent)
    return send(traffic.lines)


def test_each_finding_is_mended_alone_and_then_all_together():
    plan = plan_of(two_faults(True, True))
    assert scenario(plan, "mended", "time").cost.usd == pytest.approx(cost(two_faults(False, True)), rel=0.005)
    assert scenario(plan, "mended", "order").cost.usd == pytest.approx(cost(two_faults(True, False)), rel=0.005)
    assert scenario(plan, "all-mended").cost.usd == pytest.approx(cost(two_faults(False, False)), rel=0.005)


def test_keeping_trimmed_history_pays_for_the_longer_prompts():
    def window(size):
        traffic = Traffic()
        agent = traffic.agent()
        for _ in range(10):
            agent.history = agent.history[-size:]
            traffic.ask(agent)
        return send(traffic.lines)

    plan = plan_of(window(6))
    assert scenario(plan, "mended").cost.usd == pytest.approx(cost(window(100)), rel=0.005)
    assert "Consider Mend: Earlier turns are dropped" in said(plan)


def test_a_missing_marker_is_mended_net_of_the_write_premium():
    analysis = analyze_lines(send(apps.unmarked_chat().lines))
    plan = make_plan(analysis)
    assert scenario(plan, "mended").cost.usd == pytest.approx(cost(send(apps.chat().lines)), rel=0.005)
    assert plan.saving(plan.recommended) < analysis.totals.avoidable_usd


def test_a_document_that_shares_a_block_with_the_question_is_split_off():
    traffic = Traffic()
    agent, document = traffic.agent(), traffic.text(3000)
    for _ in range(6):
        agent.history = []
        traffic.ask(agent, f"{document}\n{traffic.text(300)}")
    plan = plan_of(traffic.lines)
    mended = scenario(plan, "mended")
    assert plan.saving(mended.cost) == pytest.approx(mended.finding.wasted_usd, rel=0.1)
    assert plan.saving(plan.recommended) >= plan.saving(mended.cost)


def test_a_longer_lifetime_can_cost_more():
    plan = plan_of(apps.chat(pause=200, turns=12).lines)
    assert plan.saving(scenario(plan, "ttl", "1h").cost) < 0
    assert "A longer lifetime costs more here" in said(plan)


def test_caching_can_cost_more_than_it_saves():
    assert "Turn caching off" in said(plan_of(apps.rare_questions().lines))


def test_keep_alive_calls_cost_what_they_do_in_the_sandbox():
    lines = send(apps.chat(pause=500, users=1, turns=10).lines)
    kept = []
    for line in lines:
        ping = copy.deepcopy(line)
        ping["started_at"] = (datetime.fromisoformat(line["started_at"]) + timedelta(seconds=270)).isoformat()
        ping["request"]["body"]["max_tokens"] = 0
        kept += [line, ping]
    plan = plan_of(lines)
    assert scenario(plan, "keep-alive").cost.usd == pytest.approx(cost(send(kept)), rel=0.002)


def test_keep_alive_calls_are_suggested_where_they_beat_a_longer_lifetime():
    traffic = Traffic()
    agent = traffic.agent()
    for turn in range(40):
        traffic.ask(agent, after=20 if turn % 20 else 3700)
    plan = plan_of(traffic.lines)
    assert plan.saving(scenario(plan, "ttl", "1h").cost) < 0
    assert plan.saving(scenario(plan, "keep-alive").cost) < 0, "thirteen reads cost more than one write"
    assert "Keep-alive" not in said(plan)
    for turn in range(80):
        traffic.ask(agent, after=20 if turn % 20 else 400)
    assert "Consider Keep-alive calls" in said(plan_of(traffic.lines))


def test_a_short_log_gets_no_lifetime_advice_and_no_monthly_figure():
    plan = plan_of(apps.chat(pause=400, users=1, turns=5).lines)
    assert plan.saving(scenario(plan, "ttl", "1h").cost) > 0
    assert all(ttl == 300 for trial in plan.advice[0].choice.tried for _, ttl in trial.policy.markers)
    assert plan.basis.monthly(1.0) is None
    assert "No advice on lifetimes: the log covers 27 min" in said(plan)
    assert "Consider" not in said(plan)


def test_a_sampled_log_gets_no_lifetime_advice():
    plan = plan_of(apps.chat(pause=200, users=1, turns=60).lines[::4])
    assert "partial" in plan.advice[0].ttl_doubt


def test_a_log_with_no_times_gets_no_lifetime_advice():
    plan = plan_of([{"request": line["request"], "response": line["response"]} for line in apps.slow_chat().lines])
    assert "no time" in plan.advice[0].ttl_doubt
    assert scenario(plan, "keep-alive").cost is None


def test_a_monthly_figure_scales_whole_days():
    plan = plan_of(apps.questions(pause=7200, count=36).lines)
    assert plan.basis.monthly(3.0) == pytest.approx(30.0)
    assert "in 30 days" in said(plan)


def test_a_log_with_a_long_gap_gets_no_monthly_figure():
    traffic = apps.questions()
    traffic.ask(traffic.agent(), after=90 * 86_400)
    assert "No monthly figure: the log has a gap of 90 days" in said(plan_of(traffic.lines))


def test_a_log_that_starts_warm_is_not_told_to_stop_caching():
    plan = plan_of(apps.chat(users=1).lines[-2:])
    assert abs(plan.basis.error) < 0.01
    assert plan.saving(scenario(plan, "no-caching").cost) < 0
    assert "no call in the log wrote" in said(plan)


def test_requests_with_no_responses_are_planned_on_estimates():
    plan = plan_of([line | {"response": None} for line in apps.unmarked_chat().lines])
    assert plan.advice[0].choice.best.policy
    assert "no bill to check" in said(plan)


def test_lifetimes_are_priced_from_usage_alone():
    lines = apps.chat(pause=600, users=1, turns=12).lines
    bare = [replace(record, bodies=replace(record.bodies, request=None)) for record in records(lines)]
    for record in bare:
        record.bodies.response = bytes(record.bodies.response).replace(b"{", b'{"model":"claude-sonnet-4-6",', 1)
    plan, full = make_plan(analyze_records(bare, Config())), plan_of(lines)
    for kind, name in (("as-is", ""), ("ttl", "1h"), ("keep-alive", "")):
        assert scenario(plan, kind, name).cost.usd == pytest.approx(scenario(full, kind, name).cost.usd, rel=0.01)
    assert "Consider 1h on every marker" in said(plan)


def test_unknown_prices_are_never_zero():
    with pytest.raises(LogError, match="No price is known for house-7b"):
        plan_of(apps.chat("vllm").lines)
    plan = plan_of(apps.chat("vllm").lines + apps.chat().lines)
    assert "12 requests with no known price" in said(plan)


def test_no_row_is_below_the_floor_and_no_advice_is_dearer_than_the_log(shared):
    planned = 0
    for log in [*shared.glob("cases/*.jsonl"), *shared.glob("recordings/*.jsonl")]:
        analysis = analyze([log], config=Config())
        if analysis.totals.cost_usd is not None:
            plan, planned = make_plan(analysis), planned + 1
            costs = [each.cost.usd for each in plan.scenarios if each.cost]
            assert costs[-1] <= min(costs) + 1e-9, log.name
            assert plan.saving(plan.recommended) >= 0, log.name
            assert plan.basis.billed.usd == pytest.approx(analysis.totals.cost_usd), log.name
            assert plan.chosen and said(plan)
    assert planned > 100


def careless(seed, calls=30):
    """Agents that make every mistake, at random."""
    chance = random.Random(seed)
    traffic = Traffic(chance.choice(PRICED), seed)
    first = traffic.agent()
    agents = [traffic.agent(system=first.system, tools=list(first.tools)) for _ in range(3)]
    mistakes = [
        lambda agent: setattr(agent, "system", f"It is 14:{chance.randrange(10, 60)}:00.\n{first.system}"),
        lambda agent: setattr(agent, "system", agent.system + traffic.text(30)),
        lambda agent: chance.shuffle(agent.tools),
        lambda agent: agent.tools.append(traffic.tool(f"tool_{chance.getrandbits(20)}")),
        lambda agent: setattr(agent, "tools", agent.tools[1:]),
        lambda agent: setattr(agent, "history", agent.history[2:]),
        lambda agent: setattr(agent, "history", agent.history[:2] + agent.history[4:]),
        lambda agent: setattr(
            agent, "history", [Block(b.role, b.text + " " * chance.randrange(2)) for b in agent.history]
        ),
        lambda agent: agent.history.extend(Block("user", traffic.text(10)) for _ in range(22)),
        lambda agent: setattr(agent, "mark_newest", not agent.mark_newest),
        lambda agent: setattr(agent, "mark_system", not agent.mark_system),
        lambda agent: setattr(agent, "key", f"redacted:{chance.randrange(2)}"),
    ]
    for _ in range(calls):
        agent = chance.choice(agents)
        for mistake in chance.sample(mistakes, chance.choice([0, 0, 1, 2, 3])):
            mistake(agent)
        traffic.ask(agent, after=chance.choice([0, 5, 20, 20, 700]), status=chance.choice([200] * 15 + [529]))
    return traffic


@pytest.mark.parametrize("seed", range(15))
def test_any_mixture_of_faults_is_mended_into_sound_prompts(seed):
    analysis = careless(seed).analyze()
    calls = prepare(analysis.requests)
    for findings in [analysis.findings, *([finding] for finding in analysis.findings)]:
        for call in mend(calls, [finding for finding in findings if not obstacle(finding)]):
            prompt = call.prompt
            assert prompt.keys == tuple(block.key for block in prompt.blocks)
            assert all(0 < point.position <= len(prompt.blocks) for point in prompt.breakpoints)
            assert all(block.role in ("tools", "system") for block in prompt.blocks[: prompt.head])
    plan = make_plan(analysis)
    assert scenario(plan, "floor").cost.usd <= plan.recommended.usd <= plan.as_is.usd
    assert plan.chosen and said(plan)
