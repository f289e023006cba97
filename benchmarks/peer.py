"""`cachescope report --json` against PyPI's promptcachelint, on the same traffic in each tool's own format.

Usage: python benchmarks/peer.py [MEGABYTES]

promptcachelint is installed in a scratch environment.
"""

import json
import subprocess
import sys
import tempfile
import venv
from datetime import datetime
from pathlib import Path

from measure import CACHESCOPE, measure
from report import generate


def translate(native: Path, trace: Path) -> None:
    with native.open("rb") as lines, trace.open("w", encoding="utf-8") as out:
        for line in map(json.loads, lines):
            counts = json.loads(line["response"]["body"].split("\n")[1].removeprefix("data: "))["message"]["usage"]
            usage = {
                "input_tokens": counts["input_tokens"],
                "cache_read": counts["cache_read_input_tokens"],
                "cache_write": counts["cache_creation_input_tokens"],
                "output_tokens": counts["output_tokens"],
            }
            at, body = datetime.fromisoformat(line["started_at"]).timestamp(), line["request"]["body"]
            print(
                json.dumps({"provider": "anthropic", "at": at, "model": body["model"], "body": body, "usage": usage}),
                file=out,
            )


def main(megabytes: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        venv.create(folder / "venv", with_pip=True)
        subprocess.run([folder / "venv/bin/pip", "install", "--quiet", "promptcachelint==0.1.0"], check=True)
        native, trace = generate("healthy", megabytes / 1000, 1, folder), folder / "trace.jsonl"
        translate(native, trace)
        ours = measure([*CACHESCOPE, "report", "--json", str(native)])
        theirs = measure([str(folder / "venv/bin/promptcachelint"), "report", str(trace), "--json"], runs=1)
    print(f"cachescope       {ours.seconds:6.2f} s {ours.megabytes:6.0f} MB")
    print(f"promptcachelint  {theirs.seconds:6.2f} s {theirs.megabytes:6.0f} MB")
    print(f"{theirs.seconds / ours.seconds:.0f} times as fast")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 200)
