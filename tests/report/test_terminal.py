import io
import json
import os
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from cachescope import analyze, samples
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.model.exchange import Skipped
from cachescope.report.terminal import print_report
from tests.traffic import Block, Traffic, records


def printed(analysis, width=80, colour=None, **options):
    console = Console(file=io.StringIO(), width=width, color_system=colour, force_terminal=bool(colour))
    print_report(analysis, console=console, **options)
    return console.file.getvalue()


def said(analysis, **options):
    return " ".join(printed(analysis, **options).split())


def with_clock(provider="anthropic", calls=3, line="Time: 14:0{}:00"):
    traffic = Traffic(provider)
    agent = traffic.agent()
    rules = agent.system
    for call in range(calls):
        agent.system = f"{line.format(call)}\n{rules}"
        traffic.ask(agent)
    return traffic


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    return analyze(samples.write(tmp_path_factory.mktemp("samples")), config=Config())


def test_findings_come_dearest_first_with_their_place_caller_and_fix(stories):
    text = said(stories)
    titles = ["1 The time changes in the system prompt", "2 Idle for longer", "3 The tools change order"]
    assert sorted(titles, key=text.index) == titles
    clock = stories.findings[0]
    for expected in (f"${clock.wasted_usd:.2f} avoidable", "13 requests", "system[0].text", "support/reply.py:48"):
        assert expected in text
    assert re.search(r"Seen 2026-12-16 09:\S+ to 09:\S+ UTC", text)
    assert f"Fix {clock.fix}" in text
    assert "every request is simulated" in text
    assert all(f"By {key}" in text for key in ("conversation", "model", "cause"))


@pytest.mark.parametrize("width", [20, 40, 80, 200])
def test_it_fits_the_width_with_no_padding(stories, width):
    lines = printed(stories, width).splitlines()
    assert max(map(cell_len, lines)) <= min(width, 100)
    assert lines == [line.rstrip() for line in lines]


@pytest.mark.parametrize("lead", ["Time:", "時刻は🙂", "a long lead " * 20])
def test_without_colour_a_pointer_stands_under_the_change(lead):
    lines = printed(with_clock(line=lead + " 14:0{}:00").analyze()).splitlines()
    after = next(number for number, line in enumerate(lines) if line.lstrip().startswith("After"))
    assert lines[after + 1] == " " * cell_len(lines[after][: lines[after].index("14:") + 3]) + "^^"


def test_with_colour_the_change_is_styled_instead():
    text = printed(with_clock().analyze(), colour="standard")
    assert re.search(r"14:\x1b\[[\d;]+m0\d\x1b\[0m:00", text)
    assert "^" not in text


def test_log_text_stays_text():
    traffic = with_clock(line="[/etc/hosts] \x1b[2J\u202e :smile: 14:0{}:00")
    for line in traffic.lines:
        line |= {"caller": "[bold]a.py\x1b]0;x\x07", "tags": {"[/k]": "[/v]\x9b"}}
    text = printed(traffic.analyze(), by="[/k]")
    assert not re.search("[\x1b\x07\x9b\u202e]", text)
    assert all(each in text for each in ("[/etc/hosts] ␛[2J‹U+202E› :smile:", "[bold]a.py", "By [/k]", "[/v]"))


def test_a_second_fault_is_shown_behind_the_first():
    traffic = Traffic()
    agent = traffic.agent()
    rules = agent.system
    for call in range(3):
        agent.tools.reverse()
        agent.system = f"Time: 14:0{call}:00\n{rules}"
        agent.tools.append(agent.tools.pop(1))
        traffic.ask(agent)
    text = said(traffic.analyze())
    assert "With this mended, they would still miss. Finding 2: The time changes" in text
    assert "Behind finding 1 in 2 requests" in text


def test_compaction_shows_its_cost_and_is_no_waste():
    traffic = Traffic()
    agent = traffic.agent()
    for _ in range(3):
        traffic.ask(agent)
    agent.history = [Block("user", "Summary of the conversation so far: " + traffic.text(100))]
    traffic.send(agent)
    text = said(traffic.analyze())
    assert re.search(r"replaced by a summary \$0\.\d+ spent, not waste", text)
    assert "Avoidable $0.00" in text


def test_the_providers_reason_stands_beside_ours():
    traffic = with_clock()
    traffic.lines[1]["response"]["body"]["diagnostics"] = {"cache_miss_reason": {"type": "system_changed"}}
    assert "Provider reports system_changed (1)" in said(traffic.analyze())


def test_warnings_are_apart_from_losses():
    text = said(with_clock(calls=1, line="Now: 2026-12-16 14:0{}:00").analyze())
    assert re.search("No findings.* Warnings no loss has been seen from these ! .*likely-volatile", text)


def test_unknown_is_not_zero():
    text = said(with_clock("vllm").analyze())
    assert "Spent unknown" in text
    assert "No price is known for house-7b" in text
    assert re.search(r"[\d,]+ tokens avoidable", text)
    assert "$" not in text


def test_predictions_and_assumptions_are_named():
    traffic = with_clock()
    for line in traffic.lines:
        del line["response"], line["started_at"]
    assert re.search(r"~\$[\d.]+ avoidable .* predicted, with no usage .* Times are missing", said(traffic.analyze()))
    for line in traffic.lines:
        line["request"]["body"]["model"] = "claude-opus-99"
    assert "rules of claude-opus-99 are assumed" in said(traffic.analyze())


def test_a_broken_chain_and_a_partial_log_are_named():
    chain = with_clock("gpt-5", calls=1)
    chain.lines[0]["request"]["body"]["previous_response_id"] = "resp_gone"
    assert "earlier history that 1 request continued, first at log.jsonl:1" in said(chain.analyze())
    traffic = Traffic()
    for _ in range(5):
        agent = traffic.agent()
        traffic.ask(agent)
        traffic.lines.pop()
        traffic.ask(agent)
    assert "The log looks partial" in said(traffic.analyze())


def test_long_lists_are_cut_and_the_rest_is_summed():
    traffic = Traffic()
    for _ in range(40):
        traffic.ask(traffic.agent(system=traffic.text(20), tools=[]), traffic.text(20))
    bad = [Skipped("bad.jsonl", number, "not JSON") for number in range(1, 31)]
    analysis = analyze_records(records(traffic.lines) + bad, Config())
    short, full = said(analysis), said(analysis, everything=True)
    assert "35 others 35 " in short
    assert "bad.jsonl:10: not JSON · and 20 more" in short
    assert (short.count("#"), full.count("#"), full.count("not JSON")) == (5, 40, 30)


def test_the_command_in_a_pipe(cachescope, tmp_path):
    lines = [json.dumps(line | {"tags": {"team": "blue"}}) for line in with_clock().lines]
    (tmp_path / "log.jsonl").write_text("\n".join([*lines, "{broken", ""]))
    done = cachescope("report", "log.jsonl", "--by", "team", env=os.environ | {"NO_COLOR": "1"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    assert re.search(r"By team.*\n─+\nblue +3 ", done.stdout)
    assert "log.jsonl:4: " in done.stdout
    assert "No request matches" in cachescope("report", "log.jsonl", "--model", "gpt").stdout
