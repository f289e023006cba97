import os
import select
import subprocess
import sys

import pytest

from tests.tui.driving import clock_traffic, save

FINDING = "The time changes in the system prompt"


def on_a_terminal(*arguments, folder, until=None, then=b"q", stdin=None):
    """Runs the command on a pseudo-terminal, and types `then` once `until` is drawn."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    adopt = "import fcntl, termios; fcntl.ioctl(1, termios.TIOCSCTTY, 0); from cachescope.cli import main; main()"
    process = subprocess.Popen(
        [sys.executable, "-c", adopt, *arguments],
        stdin=stdin or theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "30"},
        start_new_session=True,
    )
    os.close(theirs)
    os.set_blocking(process.stderr.fileno(), False)
    output, ends = b"", [ours, process.stderr.fileno()]
    try:
        while ready := select.select(ends, [], [], 60)[0]:
            if not (chunk := _read(ready[0])):
                break
            output += chunk
            if until and until.encode() in output:
                until = os.write(ours, then) and None
        return process.wait(10), (output + (process.stderr.read() or b"")).decode()
    finally:
        process.kill()
        process.stderr.close()
        os.close(ours)


def _read(descriptor):
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:
        return b""


def test_piped_it_prints_the_report(cachescope, tmp_path):
    save(tmp_path / "a.jsonl", clock_traffic().lines)
    assert cachescope("a.jsonl").stdout == cachescope("report", "a.jsonl").stdout != ""
    assert FINDING in cachescope("demo").stdout


def test_with_no_files_it_opens_the_newest_recording(cachescope, tmp_path):
    assert "cachescope run --" in cachescope().stdout
    (logs := tmp_path / "logs").mkdir()
    lines = clock_traffic().lines
    for age, (name, part) in enumerate({"new.2": lines[2:4], "new": lines[:2], "old": lines[4:]}.items()):
        os.utime(save(logs / f"{name}.jsonl", part), (0, 1000 - age))
    (logs / "empty.jsonl").touch()
    assert "4 requests" in cachescope().stdout


@pytest.mark.parametrize("name", ["missing.jsonl", "empty.jsonl"])
def test_nothing_to_read_is_one_sentence_on_a_terminal_too(tmp_path, name):
    (tmp_path / "empty.jsonl").touch()
    code, output = on_a_terminal(name, folder=tmp_path)
    assert code == 2
    assert output.rsplit("cachescope: ", 1)[1].startswith(f"{name}: ")
    assert "Traceback" not in output


def test_a_log_can_be_piped_into_the_screen_and_ctrl_c_is_quiet(tmp_path):
    with save(tmp_path / "a.jsonl", clock_traffic().lines).open() as log:
        code, output = on_a_terminal("-", folder=tmp_path, stdin=log, until="breakpoint", then=b"\x03")
    assert code == 0
    assert FINDING in output
    assert "Traceback" not in output


def test_since_takes_a_time_as_it_is_shown_in_any_zone(cachescope, tmp_path, monkeypatch):
    lines = clock_traffic().lines
    save(tmp_path / "a.jsonl", lines)
    monkeypatch.setenv("TZ", "JST-9")
    assert "4 of 6 requests" in cachescope("a.jsonl", "--since", lines[2]["started_at"][:19]).stdout


def test_a_misspelt_command_gets_a_suggestion_unless_it_names_a_log(cachescope, tmp_path):
    done = cachescope("reprot", save(tmp_path / "reports", clock_traffic().lines))
    assert (done.returncode, "'report'" in done.stderr) == (2, True)
    assert FINDING in cachescope("reports").stdout
