"""`cachescope replay` without a screen, and the scripts that it exports."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from cachescope.replay import edits
from cachescope.replay.destination import Target
from cachescope.replay.export import script
from tests.replay.benches import bench_of, clock_traffic, serving_upstream, write_log

AWKWARD = "'''\"\"\" $(touch pwned) `touch pwned` ${HOME} \\ \nBODY\nKEY\n\x1b[2J \u202e é 日本 [/etc/hosts] {x} %s\n"


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path, clock_traffic().lines)


def test_piped_it_reproduces_and_mends_and_leaves_the_log_alone(cachescope, log):
    before = log.read_bytes()
    printed = cachescope("replay", f"{log}:2", check=True).stdout
    for words in ("✗ miss logged", "✗ miss predicted", "✓ hit predicted", "Simulated", "- Current time: 14:11:00"):
        assert words in printed
    assert "confirmed" not in printed and log.read_bytes() == before


def test_json_with_edits_and_a_saved_log(cachescope, log, tmp_path):
    run = cachescope("replay", log, "--gap", "20m", "--ttl", "1h", "--json", "--save", "trials.jsonl", check=True)
    report = json.loads(run.stdout)
    assert report["logged"]["request"]["line"] == 2
    assert [(trial["result"], len(trial["steps"])) for trial in report["trials"]] == [("miss", 2), ("hit", 3)]
    assert len((tmp_path / "trials.jsonl").read_bytes().splitlines()) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.jsonl:9"], "log.jsonl:9: no request there. The last is on line 2."),
        (["log.jsonl:2", "--save", "log.jsonl"], "file exists"),
        (["log.jsonl:2", "--live", "--yes"], "--yes needs --max-cost"),
    ],
)
def test_mistakes_get_one_clear_message(cachescope, log, arguments, message):
    run = cachescope("replay", *arguments)
    assert run.returncode == 2 and message in run.stderr and not run.stdout


def test_nothing_is_sent_unconfirmed_or_over_budget(cachescope, log, upstream):
    live = ("replay", log, "--live", "--base-url", upstream.url)
    unconfirmed, dear = cachescope(*live, input="y\n"), cachescope(*live, "--yes", "--max-cost", "0.001")
    assert "needs --yes and --max-cost" in unconfirmed.stderr and "over --max-cost" in dear.stderr
    assert f"{upstream.url}/v1/messages" in unconfirmed.stderr and "about $0." in unconfirmed.stderr
    assert (unconfirmed.returncode, dear.returncode, upstream.received) == (2, 2, [])


def test_ctrl_c_is_quiet_and_keeps_what_was_paid_for(log, upstream, tmp_path):
    waiting, answer = threading.Event(), upstream.answer
    upstream.answer = lambda *call: answer(*call) if len(upstream.received) < 3 else waiting.set() or upstream.hang()
    live = ["--live", "--base-url", upstream.url, "--yes", "--max-cost", "1", "--save", tmp_path / "trials.jsonl"]
    with subprocess.Popen([sys.executable, "-m", "cachescope", "replay", log, *live], stderr=subprocess.PIPE) as run:
        assert waiting.wait(60)
        run.send_signal(signal.SIGINT)
        told = run.communicate(timeout=60)[1]
    assert run.returncode == 130 and b"Traceback" not in told
    assert len((tmp_path / "trials.jsonl").read_bytes().splitlines()) == 3


def test_a_url_in_a_log_gets_no_request(cachescope, tmp_path, upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    with serving_upstream() as foreign:
        lines = clock_traffic().lines
        for line in lines:
            line["request"]["url"] = f"{foreign.url}/v1/messages"
        log = write_log(tmp_path, lines)
        live = ("replay", log, "--live", "--yes", "--max-cost", 1)
        refused = cachescope(*live)
        assert refused.returncode == 2 and "--base-url" in refused.stderr
        assert "✓ hit confirmed" in cachescope(*live, "--base-url", upstream.url, check=True).stdout
        assert foreign.url not in cachescope("replay", log, "--export", "python", check=True).stdout
    assert not foreign.received and len(upstream.received) == 4


SCRIPTS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""),
    "gpt-5.6": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""),
}


@pytest.mark.parametrize("language", ["python", "curl"])
@pytest.mark.parametrize("provider", SCRIPTS)
def test_exported_scripts_run_and_keep_text_as_data(provider, language, upstream, tmp_path):
    if language == "curl" and not shutil.which("curl"):
        pytest.skip("needs curl")
    bench = bench_of(clock_traffic(provider, AWKWARD).lines)
    bench.fix()
    bench.apply(edits.set_gap(edits.set_setting(bench.draft, f"note=a{AWKWARD}"), None if "gpt" in provider else 0))
    text = script(bench.draft, language, Target()).replace("sleep(3)", "sleep(0)").replace("sleep 3", "sleep 0")
    assert all(char.isprintable() for char in text.replace("\n", ""))
    (tmp_path / "script").write_text(text)
    key, base, version = SCRIPTS[provider]
    environment = os.environ | {key: "dummy-$key", base: upstream.url + version}
    command = [sys.executable if language == "python" else "sh", "script"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    assert len(upstream.received) == 2 and not (tmp_path / "pwned").exists()
    for _, headers, data in upstream.received:
        assert json.dumps(AWKWARD)[1:-1] in json.dumps(json.loads(data)) and b"cachescope-nonce" not in data
        assert sum(value.endswith("dummy-$key") for value in headers.values()) == 1
    assert "oken" in run.stdout


def test_a_body_that_its_api_would_refuse_gets_a_sentence(cachescope, tmp_path):
    lines = clock_traffic("gpt-4o").lines
    for line in lines:
        line["request"]["body"]["tools"] = [{"function": "look_up"}]
    done = cachescope("replay", write_log(tmp_path, lines), "--export", "curl")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
