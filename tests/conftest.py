import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

_INHERITED = re.compile(
    r"^(ANTHROPIC|OPENAI|AZURE|GEMINI|GOOGLE|DEEPSEEK|OPENROUTER|AWS|CLAUDE|CODEX|CACHESCOPE|XDG)_|_PROXY$|^(NO|FORCE)_COLOR$",
    re.IGNORECASE,
)


@pytest.fixture(autouse=True)
def scratch_environment(monkeypatch, tmp_path_factory):
    """No test sees a real key, base URL, proxy or home folder."""
    for name in filter(_INHERITED.search, list(os.environ)):
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))


@pytest.fixture
def cachescope(tmp_path):
    """Runs the real command in a scratch folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "cachescope", *map(str, arguments)]
        return subprocess.run(
            command, **{"capture_output": True, "text": True, "cwd": tmp_path, "timeout": 120} | options
        )

    return run


@pytest.fixture
def shared():
    """The folder of labelled logs and other people's recordings, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "cases").is_dir():
        pytest.skip("needs ../shared")
    return folder
