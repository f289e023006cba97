"""`proxy`, `run` and `tail`, as processes."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cachescope import LogError, analyze
from cachescope.capture.processes import serving_apart
from cachescope.capture.proxy import Proxy, listen
from cachescope.capture.routes import routes
from cachescope.logs.writer import LogWriter
from tests.capture.rig import ANSWER, command, lines, send, until
from tests.traffic import Traffic

APP = Path(__file__).with_name("clock_app.py")


def address(proxy):
    name, _, value = proxy.stdout.readline().strip().partition("=")
    assert name == "export ANTHROPIC_BASE_URL"
    return value


def test_the_proxy_survives_a_kill_and_flushes_on_ctrl_c(tmp_path, upstream):
    log = tmp_path / "calls.jsonl"
    options = ("proxy", "--port", 0, "--upstream", upstream.url, "--log", log, "--tag", "build=7")
    with command(tmp_path, *options) as proxy:
        send(address(proxy)).read()
        until(lambda: lines(log))
    log.write_bytes(log.read_bytes() + b'{"version":1,"req')
    with command(tmp_path, *options) as proxy:
        url = address(proxy)
        for _ in range(20):
            send(url).read()
        proxy.send_signal(signal.SIGINT)
        errors = proxy.communicate()[1]
    assert (proxy.returncode, errors.splitlines()[-1]) == (0, f"cachescope: Recorded 20 calls in {log}.")
    analysis = analyze([log])
    assert (len(analysis.requests), [skip.line for skip in analysis.skipped]) == (21, [2])
    assert analysis.requests[-1].exchange.tags == {"build": "7"}


def test_past_max_disk_calls_go_on(tmp_path, upstream):
    with command(tmp_path, "proxy", "--port", 0, "--upstream", upstream.url, "--max-disk", "2KB") as proxy:
        url = address(proxy)
        assert [json.load(send(url)) for _ in range(10)] == [ANSWER] * 10
        proxy.terminate()
        errors = proxy.communicate()[1]
    kept = len(lines(tmp_path / "logs"))
    assert 0 < kept < 10
    assert "NOT RECORDING" in errors
    assert f"{10 - kept} calls could not be recorded" in errors


def test_beside_the_screen_the_proxy_has_its_own_process(tmp_path, upstream):
    told, writer = [], LogWriter(tmp_path, max_bytes=1000)
    proxy = Proxy(listen("127.0.0.1", 0), routes([upstream.url], {}, 0), writer)
    url = proxy.url
    with serving_apart(proxy, told.append):
        assert [json.load(send(url)) for _ in range(3)] == [ANSWER] * 3
        assert "NOT RECORDING" in until(lambda: told)[0]
    assert "could not be recorded" in told[-1]
    assert lines(writer.path)
    with pytest.raises(ConnectionRefusedError):
        send(url)


def test_a_proxy_beside_the_screen_that_cannot_start_says_why(tmp_path):
    proxy = Proxy(listen("127.0.0.1", 0), routes([], {}, 0), LogWriter(tmp_path), ca_file=tmp_path / "none.pem")
    with pytest.raises(LogError, match=r"none\.pem"), serving_apart(proxy, print):
        pass


def test_a_port_that_is_taken(cachescope):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cachescope("proxy", "--port", taken.getsockname()[1])
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "already in use" in result.stderr


def test_run_leaves_the_streams_and_the_exit_code_to_the_command(cachescope):
    result = cachescope("run", "sh", "-c", "cat; echo $1 >&2; exit 7", "sh", "--sandbox", input="typed")
    assert (result.returncode, result.stdout) == (7, "typed")
    assert result.stderr.startswith("--sandbox\ncachescope: No calls to a model were seen")


def test_run_without_such_a_command(cachescope):
    result = cachescope("run", "--", "no-such-command")
    assert (result.returncode, result.stderr) == (127, "cachescope: no-such-command: command not found.\n")


def test_run_passes_signals_on(tmp_path):
    script = "import signal, time; signal.signal(2, lambda *_: print('int')); print('up'); time.sleep(60)"
    with command(tmp_path, "run", "--", sys.executable, "-uc", script, start_new_session=True) as run:
        assert run.stdout.readline() == "up\n"
        run.send_signal(signal.SIGINT)
        assert run.stdout.readline() == "int\n"
        run.terminate()
        assert run.wait() == 128 + signal.SIGTERM


def test_run_in_the_sandbox_needs_no_key_and_names_the_fault(cachescope, tmp_path, monkeypatch, upstream):
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.url)
    result = cachescope("run", "--sandbox", "--", sys.executable, APP, "gpt-4o")
    assert (result.returncode, result.stdout.split(), upstream.seen) == (0, ["0"] * 4, [])
    assert "volatile-value" in result.stderr
    assert "simulated" in result.stderr.lower()
    assert [line["simulated"] for line in lines(tmp_path / "logs")] == [True] * 4


@pytest.mark.skipif(not os.environ.get("LLAMA_SERVER_URL"), reason="needs the server that .ci/llama starts")
@pytest.mark.parametrize("mended", [False, True])
def test_a_real_cache_shows_the_clock_and_the_cure(cachescope, tmp_path, monkeypatch, mended):
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["LLAMA_SERVER_URL"] + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    result = cachescope("run", "--", sys.executable, APP, "tiny", *["--mended"] * mended)
    assert result.returncode == 0, result.stderr
    counts, analysis = list(map(int, result.stdout.split())), analyze(tmp_path.glob("logs/*.jsonl"))
    assert [verdict.usage.cache_read for verdict in analysis.requests] == counts
    assert ("volatile-value" in result.stderr) != mended
    if mended:
        assert (analysis.findings, min(counts[1:]) > 6000) == ([], True)
    else:
        (finding,) = analysis.findings
        assert (finding.cause, finding.count, finding.evidence) == ("volatile-value", 3, "observed")
        assert (finding.path.startswith("messages[0]"), finding.lost_tokens > 18_000) == (True, True)


def faulty_traffic():
    traffic = Traffic()
    agents = [traffic.agent(), traffic.agent()]
    rules = agents[1].system
    for turn in range(12):
        agents[1].system = f"It is 14:00:{turn:02}.\n{rules}"
        for agent in agents:
            traffic.ask(agent, after=400 if turn == 7 else 20)
    return traffic.lines


def test_tail_ends_with_the_verdicts_of_the_whole_log_whatever_the_order(cachescope, tmp_path):
    entries, rows = faulty_traffic(), {}
    random.Random(1).shuffle(entries)
    (tmp_path / "logs").mkdir()
    with command(tmp_path, "tail", "--json") as tail:
        for count, entry in enumerate([*entries, entries[0] | {"started_at": "2030-01-01T00:00:00Z"}], 1):
            with (tmp_path / "logs" / f"{count % 2}.jsonl").open("a") as log:
                log.write(json.dumps(entry) + "\n")
            # The last call began last, so its line comes after every revision.
            while len(rows) < count:
                row = json.loads(tail.stdout.readline())
                assert row.pop("revised", False) == ((row["source"], row["line"]) in rows)
                rows[row["source"], row["line"]] = row
        tail.send_signal(signal.SIGINT)
        output, errors = tail.communicate()
    assert (output, "Traceback" in errors, tail.returncode) == ("", False, 0)
    report = json.loads(cachescope("report", "--json", "logs/0.jsonl", "logs/1.jsonl").stdout)
    assert rows == {(row["source"], row["line"]): row for row in report["requests"]}
    assert {"volatile-value", "expired"} <= {row["cause"] for row in rows.values()}


def test_tail_prints_plain_lines_and_ends_quietly_with_its_pipe(tmp_path):
    entries, log = faulty_traffic(), tmp_path / "a.jsonl"
    entries[0]["request"]["body"]["model"] = "\x1b[2J\nmodel"
    log.write_text("not json\n" + "".join(json.dumps(entry) + "\n" for entry in entries[:6]))
    with command(tmp_path, "tail", "a.jsonl", stderr=subprocess.STDOUT) as tail:
        shown = [tail.stdout.readline() for _ in range(7)]
        tail.stdout.close()
        with log.open("a") as file:
            file.write(json.dumps(entries[6]) + "\n")
        assert tail.wait() in (1, 141)
    assert "\x1b" not in shown[0]
    assert " hit " in shown[4]
    assert "MISS volatile-value at system[0].text" in shown[5]
    assert shown[6].startswith("cachescope: skipped a.jsonl:1")
