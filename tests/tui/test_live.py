import json
import re
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue

from cachescope import analyze
from tests.traffic import START
from tests.tui.driving import SMALL, clock_traffic, opened


def append(path, *lines):
    """As if the traffic had begun two minutes ago."""
    shift = datetime.now(UTC).replace(microsecond=0) - START - timedelta(seconds=120)
    with path.open("a") as log:
        for line in lines:
            times = {
                name: (datetime.fromisoformat(at) + shift).isoformat() for name, at in line.items() if "_at" in name
            }
            print(json.dumps(line | times), file=log)


async def test_it_follows_until_the_user_moves(tmp_path):
    log, lines, notices = tmp_path / "live.jsonl", clock_traffic().lines, SimpleQueue()
    async with opened(log, size=SMALL, follow=True, waiting="export [URL]", notices=notices) as screen:
        main = screen.app.main
        assert "● live" in screen.text
        assert "export [URL]" in screen.text
        append(log, *lines[:2])
        await screen.until("The time changes in the system prompt")
        await screen.until("requests 2")
        assert re.search(r"conv 1 3:[0-4]\d", screen.text)
        await screen.press("up")
        append(log, *lines[2:4])
        await screen.until("2 new")
        assert main.selected.number == 1
        await screen.press("F")
        assert main.selected.number == 4
        assert "2 new" not in screen.text
        append(log, lines[4])
        await screen.until(lambda: main.selected.number == 5)
        notices.put("The disk is [full]")
        await screen.until("The disk is [full]")


async def test_a_late_arrival_leaves_the_verdicts_of_the_whole_log(tmp_path):
    log, lines = tmp_path / "live.jsonl", clock_traffic().lines
    log.write_text("".join(json.dumps(line) + "\n" for line in (lines[0], lines[2], lines[3])))
    async with opened(log, follow=True) as screen:
        main = screen.app.main
        await screen.press("up")
        chosen = main.selected.exchange
        log.write_text(log.read_text() + json.dumps(lines[1]) + "\n")
        await screen.until("#2 baseline")
        assert (main.selected.exchange, main.selected.number) == (chosen, 3)
        live, later = main.lists.requests.items, analyze([log]).requests
        assert [(each.cause, each.lost_tokens) for each in live] == [(each.cause, each.lost_tokens) for each in later]
        assert "expired" in screen.text
