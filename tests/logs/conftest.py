import pytest

from cachescope.engine import texts
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.logs.sources import read
from tests.logs.foreign import jsonl
from tests.traffic import Traffic


@pytest.fixture
def lines():
    """Four calls: a cold one, a hit, a miss for a changed clock and a miss for an idle hour."""
    traffic = Traffic()
    agent = traffic.agent()
    rules = agent.system
    for clock, after in (("10:00:00", 20), ("10:00:00", 20), ("10:00:40", 20), ("10:00:40", 3600)):
        agent.system = f"Time: {clock}\n{rules}"
        traffic.ask(agent, after=after)
    for number, line in enumerate(traffic.lines):
        line["response"]["body"] |= {"id": f"msg_{number:024}", "model": "claude-sonnet-4-6"}
    return traffic.lines


@pytest.fixture
def load():
    """Analyses paths, and proves that every body can be read again."""

    def load(*paths):
        analysis = analyze_records(read(paths), Config())
        for verdict in analysis.requests:
            texts.request_body(verdict.digest)
            texts.response_body(verdict.digest)
        return analysis

    return load


@pytest.fixture
def result(load):
    """What must not depend on how a log was saved."""

    def result(*paths, skipped=0):
        analysis = load(*paths)
        assert len(analysis.skipped) == skipped, analysis.skipped
        return [(v.exchange.started_at, v.usage, v.cost_usd, v.cause, v.lost_tokens) for v in analysis.requests]

    return result


@pytest.fixture
def clean(lines, result, tmp_path_factory):
    found = result(jsonl(tmp_path_factory.mktemp("clean") / "log.jsonl", lines))
    assert [row[3] for row in found] == [None, None, "volatile-value", "expired"]
    return found


@pytest.fixture
def log(tmp_path):
    """A path with no suffix, since a format is known by its content."""
    return tmp_path / "log"
