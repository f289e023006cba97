"""The screen on a real pseudo-terminal of 200x50: how soon it appears, and how soon it answers a key.

Usage: python benchmarks/screen.py [--scale 1] [--presses 40] [--keep FOLDER]

At scale 1 the logs hold 200,000-token prompts, a single line of 1 MB, and 100,000 requests.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles

import logs
from measure import CACHESCOPE

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("cachescope")
Empty().run()
"""
DOWN, UP, PAGE_DOWN, PAGE_UP = "\x1b[B", "\x1b[A", "\x1b[6~", "\x1b[5~"


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.began = time.perf_counter()
        self._unread = b""

    def wait_for(self, text: str) -> float:
        """Seconds from the start, or the last key, until some text is drawn."""
        while text.encode() not in self._unread:
            if not select.select([self.descriptor], [], [], 60)[0]:
                raise TimeoutError(text)
            self._unread += os.read(self.descriptor, 1 << 20)
        return time.perf_counter() - self.began

    def settle(self, quiet: float) -> tuple[float, float]:
        """Seconds until the first and the last output, before a silence."""
        times = []
        while select.select([self.descriptor], [], [], quiet if times else 2)[0]:
            os.read(self.descriptor, 1 << 20)
            times.append(time.perf_counter() - self.began)
        self._unread = b""
        return (times[0], times[-1]) if times else (0, 0)

    def press(self, key: str, quiet: float = 0.3) -> tuple[float, float]:
        self.began = time.perf_counter()
        os.write(self.descriptor, key.encode())
        return self.settle(quiet)


@contextmanager
def running(command: list[str]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        terminal = Terminal(ours)
        process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        try:
            yield terminal
        finally:
            process.kill()
            process.wait()
            os.close(ours)
            os.close(theirs)


def line(number: int, system: str, messages: list[dict], tokens: int, hit: bool = False) -> str:
    marked = {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}
    body = {"model": "claude-sonnet-4-6", "system": [marked], "messages": messages}
    usage = {"input_tokens": 20, "output_tokens": 9, f"cache_{'read' if hit else 'creation'}_input_tokens": tokens}
    return json.dumps(
        {
            "started_at": (logs.START + timedelta(seconds=10 * number)).isoformat(),
            "request": {"url": "https://api.anthropic.com/v1/messages", "body": body},
            "response": {"status": 200, "body": {"type": "message", "content": [], "usage": usage}},
        }
    )


def write_logs(folder: Path, scale: float, count: int) -> dict[str, Path]:
    writer = logs.Writer(1)
    paths = {name: folder / f"screen-{name}-{scale:g}-{count}.jsonl" for name in ("prompts", "line", "rows")}
    turns = [
        {"role": ("user", "assistant")[number % 2], "content": writer.text(2000)}
        for number in range(int(400 * scale) + 2 * count + 1)
    ]
    half = " ".join(writer.text(int(500_000 * scale)).split())
    with paths["prompts"].open("w") as prompts, paths["line"].open("w") as long:
        for number in range(count):
            clock, history = f"Time: 14:{number // 60:02}:{number % 60:02}", turns[: len(turns) - 2 * (count - number)]
            print(line(number, f"{clock}\n{turns[0]['content']}", history, 500 * len(history)), file=prompts)
            print(line(number, f"{half} {clock} {half}", turns[:1], len(half) // 2), file=long)
    if not paths["rows"].exists():
        system = writer.text(300)
        with paths["rows"].open("w") as rows:
            for number in range(int(100_000 * scale)):
                print(
                    line(number, system, [{"role": "user", "content": writer.text(60)}], 4000, hit=number % 50 > 0),
                    file=rows,
                )
    return paths


def first_screen(command: list[str]) -> float:
    times = []
    for _ in range(5):
        with running(command) as terminal:
            times.append(terminal.wait_for("cachescope"))
    return min(times)


def report(name: str, seconds: list[float], target: int) -> None:
    worst = quantiles(seconds, n=20, method="inclusive")[-1]
    print(f"  {name:<28} median {median(seconds) * 1e3:4.0f} ms   95% {worst * 1e3:4.0f} ms   target {target} ms")


def keys(path: Path, presses: int, unfold: bool) -> None:
    with running([*CACHESCOPE, str(path)]) as terminal:
        print(f"  {'first answer':<28} {terminal.wait_for('breakpoint'):.2f} s")
        terminal.settle(3)
        for key in "2g":
            terminal.press(key)
        firsts, lasts = zip(*(terminal.press(DOWN) for _ in range(presses)), strict=True)
        report("next request: key drawn", firsts, 50)
        report("next request: new pair", lasts, 200)
        if not unfold:
            firsts, _ = zip(*(terminal.press(PAGE_DOWN) for _ in range(presses)), strict=True)
            report("page of requests: key drawn", firsts, 50)
            return
        terminal.press("\t")
        print(f"  {'unfold everything':<28} {terminal.press('z')[1] * 1e3:.0f} ms")
        terminal.press("g")
        report("page of prompts", [terminal.press(PAGE_DOWN, 0.1)[1] for _ in range(presses)], 50)
        report("line of prompts", [terminal.press(DOWN, 0.1)[1] for _ in range(presses)], 50)
        terminal.press("t")
        report("page with token boundaries", [terminal.press(PAGE_DOWN, 0.1)[1] for _ in range(presses)], 50)


def live(folder: Path, backlog: Path | None, presses: int) -> None:
    path = folder / "screen-live.jsonl"
    path.write_text("")
    with running([*CACHESCOPE, "tail", str(path), *([str(backlog)] if backlog else [])]) as terminal:
        terminal.wait_for("● live")
        times = []
        for number in range(presses):
            terminal.settle(0.4)
            late = line(10**6 + number, "Hello. " * 2000, [{"role": "user", "content": str(number)}], 4000)
            terminal.began = time.perf_counter()
            with path.open("a") as log:
                print(late, file=log)
            times.append(terminal.wait_for(f"{logs.START + timedelta(seconds=10 * (10**6 + number)):%H:%M:%S}"))
    report("after 100,000 × scale" if backlog else "in a new log", times, 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["start", "prompts", "line", "rows", "live"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--presses", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the logs for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        paths = write_logs(folder, options.scale, options.presses + 2)
        if "start" in options.parts:
            empty = first_screen([sys.executable, "-c", EMPTY_APP])
            ours = first_screen([*CACHESCOPE, str(paths["rows"])])
            print(
                f"First screen: {ours:.2f} s, {ours / empty:.2f} times an empty Textual app ({empty:.2f} s); target 2"
            )
        titles = {"prompts": "200,000-token prompts", "line": "A single line of 1 MB", "rows": "100,000 requests"}
        for name, title in titles.items():
            if name in options.parts:
                print(f"{title}, at scale {options.scale:g}")
                keys(paths[name], options.presses, unfold=name != "rows")
        if "live" in options.parts:
            print("From a line in the log to its row on the screen")
            live(folder, None, options.presses)
            live(folder, paths["rows"], options.presses)


if __name__ == "__main__":
    main()
