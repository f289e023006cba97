"""What a person waits for on the workbench, against one `json.loads` of the same request.

Usage: python benchmarks/replay.py [--tokens 200000]
"""

import argparse
import json
import random
import time
from collections.abc import Callable

from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.logs import native
from cachescope.replay import edits
from cachescope.replay.bench import Bench
from cachescope.replay.destination import Target
from cachescope.replay.export import script
from cachescope.replay.order import make_order
from cachescope.sandbox.provider import Sandbox

URL = "https://api.anthropic.com/v1/messages"
MARKER = {"cache_control": {"type": "ephemeral"}}


def conversation(tokens: int) -> list[dict]:
    """Two turns with a clock in the system prompt. A tenth of the prompt is the system's."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghij", k=3)) for _ in range(500)]

    def text(count: int) -> str:
        return "\n".join(" ".join(chance.choices(words, k=10)) for _ in range(count // 10))

    manual = text(tokens // 10)
    turns = [(("user", "assistant")[n % 2], text(300)) for n in range(tokens * 9 // 3000 // 2 * 2 + 3)]
    bodies = []
    for minute, said in enumerate((turns[:-2], turns), 10):
        messages = [{"role": role, "content": [{"type": "text", "text": words}]} for role, words in said]
        messages[-1]["content"][0] |= MARKER
        system = [{"type": "text", "text": f"Time: 14:{minute}\n{manual}"} | MARKER]
        bodies.append({"model": "claude-sonnet-4-6", "max_tokens": 99, "system": system, "messages": messages})
    return bodies


def fastest(action: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokens", type=int, default=200_000)
    bodies = conversation(parser.parse_args().tokens)
    lines = [json.dumps({"request": {"url": URL, "body": body}}).encode() for body in bodies]
    verdict = analyze_records([native.record(line, "log", n) for n, line in enumerate(lines, 1)], Config()).requests[1]
    bench, sandbox, data = Bench(verdict, Config()), Sandbox(Config()), json.dumps(bodies[1]).encode()
    local = Target("http://127.0.0.1:1")  # an estimate opens no connection
    actions = {
        "json.loads of the request": lambda: json.loads(data),
        "one call to the sandbox": lambda: sandbox.call(URL, data),
        "open the bench": lambda: Bench(verdict, Config()),
        "edit, predict and diff": lambda: (
            bench.apply(edits.edit_block(bench.draft, {"request": 1}, "x")),
            bench.undo(),
        ),
        "find and apply the fix": lambda: (bench.fix(), bench.undo()),
        "estimate a live trial": lambda: make_order(bench, [bench.draft], local).terms(),
        "export as Python": lambda: script(bench.draft, "python", local),
    }
    print(f"{len(data) / 1e6:.1f} MB, {len(verdict.digest.prompt.blocks):,} blocks\n{'':28}{'CPU ms':>8}{'ratio':>8}")
    times = {name: fastest(action) for name, action in actions.items()}
    for name, seconds in times.items():
        print(f"{name:28}{seconds * 1000:8.1f}{seconds / next(iter(times.values())):8.0f}")


if __name__ == "__main__":
    main()
