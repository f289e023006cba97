"""Whole processes, timed against a bare `json.loads` loop over the same files."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CACHESCOPE = [sys.executable, "-m", "cachescope"]
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LOOP = "import json, sys\nfor name in sys.argv[1:]:\n for line in open(name, 'rb', 1 << 20): json.loads(line)"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str], runs: int = 3) -> Cost:
    """The fastest of a few runs, start-up included, with a scratch home and no keys."""
    costs = []
    with tempfile.TemporaryDirectory() as home:
        for _ in range(runs):
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"HOME": home, "PATH": os.defpath})
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            costs.append(
                Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * _RSS_UNIT / 1e6)
            )
    return min(costs)


def loop(*files: Path, runs: int = 3) -> Cost:
    return measure([sys.executable, "-c", _LOOP, *map(str, files)], runs)
