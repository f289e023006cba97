"""Edits by hand, undo, and the saved log."""

import pytest

from cachescope.apis.markers import markable
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze
from cachescope.replay import edits
from cachescope.replay.bench import write_new
from cachescope.replay.draft import TOP_LEVEL, ReplayError
from tests.replay.benches import bench_of, clock_traffic
from tests.traffic import MARKED, Traffic, exchange


@pytest.fixture
def bench():
    return bench_of(clock_traffic().lines)


def test_an_edit_changes_the_prediction_and_can_be_undone(bench):
    index = bench.verdict.divergence.index
    text = edits.block_source(bench.draft.baseline, index)
    bench.apply(edits.edit_block(bench.draft, {"request": index}, text))
    assert bench.state.prediction.result == "hit"
    bench.undo()
    assert (bench.state.prediction.result, bench.state.changes) == ("miss", [])
    bench.redo()
    bench.revert()
    assert bench.draft is bench.logged
    bench.undo()
    assert bench.draft.steps == ("Edit system[0].text in the request",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda draft: edits.edit_block(draft, {"request": 0}, "{oops"), "not JSON"),
        (lambda draft: edits.set_setting(draft, "messages=3"), "no valid request"),
        (lambda draft: edits.set_setting(draft, "effort"), "A setting looks like"),
        (lambda draft: edits.set_ttl(draft, 60), "offers 5m or 1h"),
        (lambda draft: edits.set_ttl(draft, 300), "changes nothing"),
        (lambda draft: edits.set_gap(draft, edits.parse_gap("soon")), "A gap looks like"),
    ],
)
def test_a_bad_edit_is_refused_and_loses_nothing(bench, change, message):
    with pytest.raises(ReplayError, match=message):
        bench.apply(change(bench.draft))
    assert bench.draft is bench.logged


@pytest.mark.parametrize("provider", [*MARKED, "gpt-5.6"])
def test_a_marker_can_come_and_go_on_every_block_that_takes_one(provider):
    traffic = Traffic(provider)
    agent = traffic.agent()
    traffic.ask(agent)
    traffic.use_tool(agent)
    bench = bench_of(traffic.lines)
    request = bench.draft.request
    for index in range(len(request.prompt.blocks)):
        if not markable(request.digest, index):
            with pytest.raises(ReplayError, match="cannot take a marker"):
                edits.toggle_marker(bench.draft, {"request": index})
            continue
        toggled = edits.toggle_marker(bench.draft, {"request": index})
        assert toggled.request.markers.keys() ^ request.markers.keys() == {index + 1}
        assert toggled.request.prompt.keys == request.prompt.keys
        assert not bench.predict(toggled).error
        assert edits.toggle_marker(toggled, {"request": index}).request.markers == request.markers


def test_a_fifth_marker_is_predicted_to_fail(bench):
    for index in range(3):
        bench.apply(edits.toggle_marker(bench.draft, edits.twins(bench.draft, "request", index)))
    assert "maximum of 4 blocks" in bench.state.prediction.error


def test_a_top_level_marker_can_be_moved():
    traffic = clock_traffic(mark_system=False, mark_newest=False, extra={"cache_control": {"type": "ephemeral"}})
    draft = bench_of(traffic.lines).draft
    assert draft.request.markers == {TOP_LEVEL: 300}
    moved = edits.move_marker(draft, {"request": 3}).request
    assert moved.markers == {4: 300} and "cache_control" not in moved.body()


def test_gaps_models_and_settings_reach_the_prediction(bench):
    bench.fix()
    fixed = bench.draft
    causes = [
        bench.predict(draft).request.cause
        for draft in (
            edits.set_gap(fixed, edits.parse_gap("6m")),
            edits.set_gap(edits.set_ttl(fixed, 3600), 360),
            edits.set_gap(fixed, edits.parse_gap("0")),
            edits.set_model(fixed, "claude-opus-4-8", ["request"]),
            edits.set_setting(fixed, "output_config.effort=low", ["request"]),
            edits.set_setting(fixed, "output_config.effort=low"),
        )
    ]
    assert causes == ["expired", None, "concurrent", "model-changed", "setting-changed", None]


def test_saved_trials_are_an_ordinary_log_with_the_same_verdicts(bench, tmp_path):
    bench.run()
    bench.fix()
    bench.run()
    bench.run()
    saved = tmp_path / "trials.jsonl"
    write_new(saved, bench.log())
    requests = sorted(analyze([saved], config=Config()).requests, key=lambda verdict: verdict.exchange.line)
    assert [verdict.cause for verdict in requests] == [None, "volatile-value", None, None, None, None]
    assert all(verdict.exchange.simulated for verdict in requests)
    assert saved.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ReplayError, match="file exists"):
        write_new(saved, b"")


def test_a_request_with_no_baseline_is_sent_twice():
    bench = bench_of(clock_traffic().lines[:1])
    assert bench.run().result == "hit" and "sent twice" in bench.draft.notes[0]


def test_a_history_that_is_not_in_the_log_is_refused():
    body = {"model": "gpt-5.6-terra", "input": "Go on", "previous_response_id": "resp_gone"}
    with pytest.raises(ReplayError, match=r"log\.jsonl:1: the request continues a history"):
        bench_of([exchange("https://api.openai.com/v1/responses", body)])
