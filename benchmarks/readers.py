"""Times `cachescope report --json` on the same traffic in every format, and on transcripts and rollouts.

Usage: python -m benchmarks.readers [--megabytes 200] [--transcripts 500] [--runs 3] [FORMAT...]

Ratios are to a bare `json.loads` loop over the same traffic as native lines, or over the transcripts themselves.
"""

import argparse
import json
import multiprocessing
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import logs
from benchmarks.measure import CACHESCOPE, Cost, loop, measure
from tests.logs import foreign


def transcript(writer: logs.Writer, session: str) -> Iterator[dict]:
    """About 14 KB and five rows a call, as in real sessions. A tool's result is written twice."""
    read = 20_000
    for turn in range(writer.random.randint(20, 200)):
        result, at, name = writer.text(int(writer.random.lognormvariate(7.85, 1))), turn * 10, writer.id()
        content = [{"type": "tool_result", "tool_use_id": f"toolu_{name}", "content": result}]
        yield foreign.claude_row(
            "user", at, session, message={"role": "user", "content": content}, toolUseResult={"stdout": result}
        )
        yield foreign.claude_row("attachment", at, session, attachment={"type": "reminder", "text": writer.text(300)})
        written = len(result) // 4 + 200
        for block in (
            {"type": "thinking", "thinking": "", "signature": writer.id() * 40},
            {"type": "text", "text": writer.text(300)},
            {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {"command": writer.text(400)}},
        ):
            yield foreign.claude_answer(name, at + 4, read, written, session=session, content=[block])
        read += written


def rollout(writer: logs.Writer, session: str) -> Iterator[dict]:
    yield foreign.codex_row("session_meta", 0, id=session, base_instructions={"text": writer.text(20_000)})
    yield foreign.codex_row("turn_context", 0, turn_id=writer.id(), model="gpt-5.5")
    total, prompt = 0, 12_000
    for turn in range(writer.random.randint(20, 200)):
        result, at = writer.text(int(writer.random.lognormvariate(7.4, 1))), turn * 10
        cached, prompt = prompt // 128 * 128, prompt + len(result) // 4
        total += prompt
        yield foreign.codex_row("response_item", at + 2, type="reasoning", encrypted_content=writer.id() * 50)
        yield foreign.codex_row("response_item", at + 3, type="function_call", arguments=writer.text(300))
        yield foreign.codex_count(at + 3, total, prompt, cached)
        yield foreign.codex_row("event_msg", at + 4, type="exec_command_end", aggregated_output=result)
        yield foreign.codex_row("response_item", at + 4, type="function_call_output", output=result)


JOURNALS = {"transcripts": transcript, "rollouts": rollout}


def prepare(name: str, native: Path, path: Path, megabytes: float) -> None:
    if name in JOURNALS:
        path.mkdir()
        writer, size = logs.Writer(1), 0
        while size < megabytes * 1e6:
            session = writer.id()
            size += foreign.jsonl(path / f"{session}.jsonl", JOURNALS[name](writer, session)).stat().st_size
    else:
        with native.open("rb") as lines:
            foreign.WRITERS[name](map(json.loads, lines), path)


def show(name: str, files: list[Path], cost: Cost, base: Cost) -> None:
    size = sum(file.stat().st_size for file in files) / 1e6
    ratios = f"{cost.seconds / base.seconds:6.2f} {cost.cpu_seconds / base.cpu_seconds:6.2f}"
    print(f"{name:18} {size:8.1f} {cost.seconds:8.2f} {ratios} {cost.megabytes:8.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[*foreign.WRITERS, *JOURNALS])
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--transcripts", type=float, default=500, help="megabytes of transcripts, and of rollouts")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{'format':18} {'file MB':>8} {'seconds':>8} {'wall':>6} {'CPU':>6} {'peak MB':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        native = Path(scratch, "native.jsonl")
        logs.write("healthy", native, megabytes=options.megabytes)
        native_loop = loop(native, runs=options.runs)
        for name in options.formats:
            path = Path(scratch, name, "log")
            path.parent.mkdir()
            # A child starts with its parent's peak memory, so this process must stay small.
            maker = multiprocessing.Process(target=prepare, args=(name, native, path, options.transcripts))
            maker.start()
            maker.join()
            files = sorted(path.iterdir()) if path.is_dir() else [path]
            base = loop(*files, runs=options.runs) if name in JOURNALS else native_loop
            show(name, files, measure([*CACHESCOPE, "report", "--json", str(path)], options.runs), base)
            shutil.rmtree(path.parent)


if __name__ == "__main__":
    main()
