"""`cachescope report --json` against a bare `json.loads` loop, on each kind of log in logs.py.

Usage: python benchmarks/report.py [--scale 1] [--seed 1] [--keep FOLDER] [KIND...]

At scale 1 a log is 1 GB, or 100,000 requests for `short`.
"""

import argparse
import subprocess
import sys
import tempfile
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(logs.KINDS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the logs here, and use them again")
    options = parser.parse_args()
    print(f"{'log':10} {'MB':>6} {'loop s':>7} {'report s':>9} {'ratio':>6} {'by CPU':>7} {'peak MB':>8}")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            path = generate(kind, options.scale, options.seed, options.keep or Path(scratch))
            base = loop(path, runs=options.runs)
            ours = measure([*CACHESCOPE, "report", "--json", str(path)], options.runs)
            print(
                f"{kind:10} {path.stat().st_size / 1e6:6.0f} {base.seconds:7.2f} {ours.seconds:9.2f} "
                f"{ours.seconds / base.seconds:6.2f} {ours.cpu_seconds / base.cpu_seconds:7.2f} {ours.megabytes:8.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
