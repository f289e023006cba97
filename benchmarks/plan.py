"""`cachescope plan --json` against `cachescope report --json` on the same log.

Usage: python benchmarks/plan.py [--scale 1] [--seed 1] [--keep FOLDER] [KIND...]

At scale 1 a log is 1 GB, or 100,000 requests for `short`. A kind that ends in `-paused` has pauses of up to two hours
and no responses, so lifetimes and keep-alive calls have to be searched as well.
"""

import random
import tempfile
from datetime import timedelta
from pathlib import Path

import logs
from measure import CACHESCOPE, measure
from report import generate, parse_options

KINDS = [
    "healthy",
    "clock",
    "healthy-paused",
    "clock-paused",
    "big-block",
    "short",
    "short-paused",
    "responses",
    "chat",
]


def with_pauses(path: Path, seed: int) -> Path:
    paused, chance, now = path.with_suffix(".paused.jsonl"), random.Random(seed), logs.START
    if not paused.exists():
        with path.open("rb") as lines, paused.open("wb") as out:
            for line in lines:
                now += timedelta(seconds=chance.choices([5, 400, 1500, 7200], [94, 3, 2, 1])[0])
                request = line[line.index(b'"request":') : line.rindex(b',"response":{"status"')]
                out.write(b'{"started_at":"%s",%s}\n' % (now.isoformat().encode(), request))
    return paused


def main() -> None:
    options = parse_options(__doc__, KINDS)
    print(f"{'log':15} {'MB':>6} {'report s':>9} {'plan s':>7} {'ratio':>6} {'by CPU':>7} {'peak MB':>8}")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            path = generate(kind.removesuffix("-paused"), options.scale, options.seed, options.keep or Path(scratch))
            path = with_pauses(path, options.seed) if kind.endswith("-paused") else path
            base, ours = (
                measure([*CACHESCOPE, name, "--json", str(path)], options.runs) for name in ("report", "plan")
            )
            print(
                f"{kind:15} {path.stat().st_size / 1e6:6.0f} {base.seconds:9.2f} {ours.seconds:7.2f} "
                f"{ours.seconds / base.seconds:6.2f} {ours.cpu_seconds / base.cpu_seconds:7.2f} {ours.megabytes:8.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
