"""What holds for all the commands: a quick start, no network, any platform, and a quiet end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_open import on_a_terminal

SAMPLES = Path(__file__).resolve().parents[2] / "sample_logs"
CLOCK = SAMPLES / "clock-in-system.jsonl"
COMMAND = [sys.executable, "-m", "cachescope"]
STOPPED = 99

OFFLINE = [
    ["demo"],
    ["report", SAMPLES],
    ["report", SAMPLES, "--format", "html"],
    ["diff", f"{CLOCK}:1", f"{CLOCK}:2"],
    ["replay", f"{CLOCK}:2"],
    ["replay", f"{CLOCK}:2", "--export", "python"],
    ["plan", SAMPLES],
    ["estimate", "--prefix", "10k", "--calls-per-day", "2000", "--model", "gpt-5.5"],
    ["check", SAMPLES / "healthy-agent.jsonl"],
    ["compare", CLOCK, SAMPLES / "healthy-agent.jsonl"],
    ["redact", SAMPLES],
    ["rules", "claude-sonnet-4-6"],
]


@pytest.fixture
def no_network(tmp_path, monkeypatch):
    """Any Python that the test starts is stopped before it can look up, reach or listen on an address."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "EVENTS = ('socket.connect', 'socket.bind', 'socket.send', 'socket.getaddrinfo', 'socket.gethostby')\n"
        "def stop(event, arguments):\n"
        f"    if event.startswith(EVENTS): os._exit({STOPPED})\n"
        "sys.addaudithook(stop)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


@pytest.mark.parametrize("arguments", OFFLINE, ids=lambda arguments: arguments[0])
def test_it_uses_no_network(arguments, cachescope, no_network):
    done = cachescope(*arguments)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.parametrize(
    ("command", "until"), [("open", "breakpoint"), ("tail", "breakpoint"), ("replay", "predicted")]
)
def test_the_screen_uses_no_network(command, until, tmp_path, no_network):
    code, output = on_a_terminal(command, str(CLOCK), folder=tmp_path, until=until, then=b"\x03")
    assert (code, until in output) == (0, True)


def test_a_server_would_be_noticed(cachescope, no_network):
    assert cachescope("sandbox", "--port", "0").returncode == STOPPED


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["replay", "--help"]])
def test_help_loads_nothing_heavy(arguments, cachescope, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = cachescope(*arguments)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "cachescope" in done.stdout
    assert "typer" in loaded
    assert loaded.isdisjoint({"textual", "anthropic", "openai", "aiohttp", "genai_prices", "tiktoken"})


def test_no_module_needs_unix_to_load():
    code = """
import builtins, pkgutil, cachescope
real = builtins.__import__
def guarded(name, globals=None, *rest, **options):
    ours = (globals or {}).get("__name__", "").startswith("cachescope")
    assert not (ours and name in ("fcntl", "termios", "tty", "pty", "resource", "pwd", "grp")), name
    return real(name, globals, *rest, **options)
builtins.__import__ = guarded
for module in pkgutil.walk_packages(cachescope.__path__, "cachescope."):
    if not module.name.endswith("__main__"):
        print(__import__(module.name) and module.name)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "cachescope.capture.processes" in loaded.split()


@pytest.mark.parametrize("arguments", [*OFFLINE, ["tail", CLOCK]], ids=lambda arguments: arguments[0])
def test_a_closed_pipe_is_quiet(arguments, tmp_path):
    unread, output = os.pipe()
    os.close(unread)
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, cwd=tmp_path, timeout=60)
    os.close(output)
    assert done.stderr == ""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("name", ["report", "plan", "check", "redact"])
def test_ctrl_c_is_quiet(name, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, name, "-"], cwd=tmp_path, **pipes) as process:
        process.stdin.write(CLOCK.read_bytes())  # more than a pipe holds, so it has begun to read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
        assert process.returncode == 130
