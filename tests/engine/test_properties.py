"""What must hold for any traffic."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachescope.engine.config import Config
from cachescope.engine.timeline import Timeline
from tests.traffic import MARKED, PROVIDERS, Traffic, analyze_lines, records

CONTENT_CAUSES = {
    *("volatile-value", "whitespace", "key-order", "tools-reordered", "tools-changed", "system-edited"),
    *("thinking-dropped", "history-trimmed", "history-edited", "compaction"),
}
APPENDS = ["ask", "tool", "pause", "miss", "rush", "fail"]
EDITS = ["clock", "shuffle", "trim", "pad", "key", "restart"]


def traffic_of(actions, providers=tuple(PROVIDERS)):
    steps = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(actions)), min_size=2, max_size=10)
    return st.builds(play, st.sampled_from(providers), st.integers(0, 999), steps)


def play(provider, seed, steps):
    traffic = Traffic(provider, seed)
    first = traffic.agent()
    agents = [first, *(traffic.agent(system=first.system, tools=list(first.tools)) for _ in range(2))]
    for index, action in steps:
        agent = agents[index]
        if action == "clock":
            agent.system = f"Now: {traffic.now}\n{first.system}"
        elif action == "shuffle":
            traffic.random.shuffle(agent.tools)
        elif action == "trim" and [block.kind for block in agent.history[2:3]] == ["text"]:
            del agent.history[:2]
        elif action == "pad" and agent.history:
            agent.history[0].text += " "
        elif action == "key":
            agent.key += "0"
        elif action == "restart":
            agent.history = []
        options = {"pause": {"after": 4000}, "miss": {"miss": True}, "rush": {"after": 0.5}, "fail": {"status": 500}}
        step = traffic.use_tool if action == "tool" and agent.history else traffic.ask
        step(agent, **options.get(action, {}))
    return traffic


def divergences(analysis):
    return [(v.divergence.path, v.divergence.offset) if v.divergence else None for v in analysis.requests]


def outline(verdicts):
    return [
        (v.exchange.started_at, v.cause, v.lost_tokens, v.conversation, v.baseline and v.baseline.number, v.predicted)
        for v in verdicts
    ]


@given(traffic_of(APPENDS))
def test_a_request_that_only_appends_is_never_blamed_for_its_content(traffic):
    faults = {fault.cause for verdict in traffic.analyze().requests for fault in verdict.faults}
    assert not faults & CONTENT_CAUSES


@given(traffic_of(APPENDS + EDITS, ["anthropic"]), st.randoms())
def test_moving_a_marker_changes_no_divergence(traffic, random):
    before = divergences(traffic.analyze())
    for line in traffic.lines:
        blocks = [block for message in line["request"]["body"]["messages"] for block in message["content"]]
        random.choice(blocks)["cache_control"] = blocks[-1].pop("cache_control")
    assert divergences(traffic.analyze()) == before


@given(traffic_of(APPENDS + EDITS), st.randoms())
def test_how_json_is_spelled_changes_nothing(traffic, random):
    def respell(line):
        text = json.dumps(line, separators=random.choice([(",", ":"), (" ,\t", " : ")]))
        return text.replace("order", "\\u006frder") if random.random() < 0.5 else text

    plain, respelled = traffic.analyze(), analyze_lines(traffic.lines, dumps=respell)
    assert divergences(respelled) == divergences(plain)
    assert outline(respelled.requests) == outline(plain.requests)


@given(traffic_of(APPENDS + EDITS), st.randoms())
def test_the_order_of_timed_lines_changes_nothing(traffic, random):
    before = traffic.analyze()
    random.shuffle(traffic.lines)
    assert divergences(traffic.analyze()) == divergences(before)
    assert outline(traffic.analyze().requests) == outline(before.requests)


@given(traffic_of(APPENDS + EDITS))
def test_tokens_and_costs_add_up_and_waste_never_exceeds_spend(traffic):
    analysis = traffic.analyze()
    billed = [verdict for verdict in analysis.requests if verdict.bill]
    approx = partial(pytest.approx, abs=1e-9)
    for verdict in analysis.requests:
        assert verdict.lost_tokens <= (verdict.usage.prompt - verdict.usage.cache_read if verdict.usage else 0)
        assert verdict.cause or not verdict.lost_tokens
    for verdict in billed:
        charges = verdict.rates.charges(verdict.usage)
        assert sum(charge.tokens for charge in charges) == verdict.usage.input + verdict.usage.output
        assert sum(charge.usd for charge in charges) == approx(verdict.cost_usd)
        assert 0 <= verdict.wasted_usd <= verdict.cost_usd
    totals = analysis.totals
    assert totals.lost_tokens == sum(finding.lost_tokens for finding in analysis.findings)
    if billed:
        assert totals.cost_usd == approx(sum(verdict.cost_usd for verdict in billed))
        assert sum(totals.wasted_usd.values()) == approx(sum(f.wasted_usd or 0 for f in analysis.findings))
        assert sum(group.totals.cost_usd or 0 for group in analysis.by(lambda v: v.conversation).values()) == approx(
            totals.cost_usd
        )


@given(traffic_of(APPENDS + EDITS, MARKED))
def test_a_prediction_never_uses_the_requests_own_response(traffic):
    expected = traffic.analyze().requests[-1].expected_cache_read
    traffic.lines[-1]["response"] = None
    assert traffic.analyze().requests[-1].expected_cache_read == expected


def test_late_arrivals_in_a_long_tail_end_with_the_verdicts_of_reading_it_whole():
    traffic = Traffic()
    agent = traffic.agent(tools=[])
    for number in range(330):
        agent.history = agent.history if number % 3 else []
        traffic.ask(agent, traffic.text(150), after=400 if number % 50 == 0 else 1)
    arriving = records(traffic.lines)
    for early, late in ((5, 300), (200, 260), (310, 312), (100, 101)):
        arriving.insert(late, arriving.pop(early))
    timeline, seen = Timeline(Config(), live=True), {}
    for record in arriving:
        timeline.add(record)
        seen |= {verdict.exchange.line: verdict for verdict in timeline.judge()}
    whole = outline(traffic.analyze().requests)
    assert outline(timeline.analysis().requests) == whole
    assert outline(seen[line] for line in sorted(seen)) == whole
