import json
from pathlib import Path

import pytest

from cachescope import analyze, samples

CHECKED_IN = Path(__file__).resolve().parents[2] / "sample_logs"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return samples.write(tmp_path_factory.mktemp("samples") / "new")


def test_the_checked_in_logs_are_what_the_stories_make(logs):
    assert sorted(log.name for log in CHECKED_IN.glob("*.jsonl")) == [log.name for log in logs]
    stale = [log.name for log in logs if log.read_bytes() != (CHECKED_IN / log.name).read_bytes()]
    assert not stale, "run `python -m cachescope.samples`"


def test_each_is_small_and_marked_as_simulated(logs):
    for log in logs:
        assert log.stat().st_size < 1_000_000
        assert {json.loads(line)["simulated"] for line in log.read_bytes().splitlines()} == {True}


def test_together_they_tell_four_stories(logs):
    analysis = analyze(logs)
    told = [
        (found.cause, found.count, {Path(v.exchange.source).stem for v in found.requests})
        for found in analysis.findings
    ]
    assert told == [
        ("volatile-value", 13, {"clock-in-system"}),
        ("expired", 4, {"idle-too-long"}),
        ("tools-reordered", 3, {"shuffled-tools"}),
    ]
    assert (analysis.warnings, analysis.skipped, analysis.totals.unpriced_requests) == ([], (), 0)
    assert {verdict.digest.api for verdict in analysis.requests} == {"anthropic", "chat", "responses"}
    assert analyze([log for log in logs if "healthy" in log.name]).totals.hit_rate > 0.85
