"""`cachescope report --json` against a bare `json.loads` loop, on each kind of log in logs.py.

Usage: python benchmarks/report.py [--scale 1] [--seed 1] [--keep FOLDER] [KIND...]

At scale 1 a log is 1 GB, or 100,000 requests for `short`. The last column is the time over that for a tenth of it.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import logs
from measure import CACHESCOPE, loop, measure


def generate(kind: str, scale: float, seed: int, folder: Path) -> Path:
    """In another process, since a child's peak memory starts from its parent's."""
    path = folder / f"{kind}-{scale:g}-{seed}.jsonl"
    size = f"requests={round(100_000 * scale)}" if kind == "short" else f"megabytes={1000 * scale}"
    if not path.exists():
        code = f"import logs, pathlib, sys; logs.write({kind!r}, pathlib.Path(sys.argv[1]), {size}, seed={seed})"
        subprocess.run([sys.executable, "-c", code, path.resolve()], cwd=Path(__file__).parent, check=True)
    return path


def parse_options(description: str | None, kinds: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(kinds))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the logs here, and use them again")
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__, logs.KINDS)
    print(f"{'log':10} {'MB':>6} {'loop s':>7} {'report s':>9} {'ratio':>6} {'peak MB':>8} {'× a tenth':>10}")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            path, tenth = (generate(kind, options.scale * share, options.seed, folder) for share in (1, 0.1))
            base = loop(path, runs=options.runs)
            ours, small = (measure([*CACHESCOPE, "report", "--json", str(log)], options.runs) for log in (path, tenth))
            print(
                f"{kind:10} {path.stat().st_size / 1e6:6.0f} {base.seconds:7.2f} {ours.seconds:9.2f} "
                f"{ours.seconds / base.seconds:6.2f} {ours.megabytes:8.0f} {ours.seconds / small.seconds:10.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
