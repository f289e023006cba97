"""A log as it grows, one line for each request."""

import sys
import threading
from collections.abc import Iterator, Sequence

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.config import Config
from cachescope.engine.selection import Selection
from cachescope.engine.timeline import Timeline
from cachescope.logs.follow import follow
from cachescope.model.body import encode
from cachescope.model.display import plural, usd, visible
from cachescope.model.exchange import Exchange
from cachescope.report import data
from cachescope.report.diff.lines import clock


def print_live(paths: Sequence[str], config: Config, selection: Selection, *, json: bool = False) -> None:
    """Until it is interrupted.

    Calls are logged as they end, so a slow one can change what was said of those that began after it. Such a request
    is printed again, marked as revised, and its last line is the one that opening the log would give.
    """
    said: dict[Exchange, int] = {}
    for verdicts in _verdicts(paths, config):
        for verdict in filter(selection, verdicts):
            text = encode(data.request(verdict)) if json else _line(verdict).encode()
            before, said[verdict.exchange] = said.get(verdict.exchange), hash(text)
            if before is None:
                sys.stdout.buffer.write(text + b"\n")
            elif before != hash(text):
                sys.stdout.buffer.write(text[:-1] + b',"revised":true}\n' if json else text + b"  (revised)\n")
        sys.stdout.buffer.flush()


def _verdicts(paths: Sequence[str], config: Config) -> Iterator[list[Verdict]]:
    timeline, told = Timeline(config, live=True), 0
    for batch in follow(paths, threading.Event()):
        for record in batch:
            timeline.add(record)
        if not batch:
            yield timeline.judge()
            skipped = timeline.analysis().skipped
            for skip in skipped[told:]:
                print(f"cachescope: skipped {visible(str(skip))}", file=sys.stderr)
            told = len(skipped)


def _line(verdict: Verdict) -> str:
    exchange, usage = verdict.exchange, verdict.usage
    counts = "no usage"
    if usage:
        read, write = (f"{count:,}" if usage.cache_known else "?" for count in (usage.cache_read, usage.cache_write))
        counts = f"read {read:>7}  write {write:>7}  uncached {usage.uncached:>7,}"
    columns = (
        clock(exchange.started_at) or "--:--:--",
        f"{verdict.digest.route.named:20}",
        f"{counts:45}",
        f"{usd(verdict.cost_usd):>8}",
        _outcome(verdict) + (" (simulated)" if exchange.simulated else ""),
        exchange.place,
    )
    return visible("  ".join(columns))


def _outcome(verdict: Verdict) -> str:
    if verdict.failed:
        return f"FAILED {verdict.digest.outcome.error}"
    if not (fault := verdict.fault):
        return "ok  " if not verdict.usage else "hit " if verdict.usage.cache_read else "new "
    place = f" at {fault.path}" if fault.path else ""
    price = f", {usd(verdict.wasted_usd)}" if verdict.wasted_usd else ""
    basis = "" if verdict.evidence == "observed" else f" ({verdict.evidence})"
    return f"MISS {fault.cause}{place}: lost {plural(verdict.lost_tokens, 'token')}{price}{basis}"
