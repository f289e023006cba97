import os
import random
import re

import pytest
from rich.cells import cell_len

from tests.tui.driving import SMALL, WIDE, clock_traffic, edited, opened, save

HOSTILE = "\x1b[2J\x1b]0;x\x07\x9b31m [/etc/hosts] [b]x \u202eabc 漢字 👩\u200d💻 ❤\ufe0f <|endoftext|> \r\t$x"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u200d]")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "2"))


def hostile_log(folder):
    traffic = edited(f"{HOSTILE} at 14:10", f"{HOSTILE} at 14:11")
    agent = traffic.agent(model=f"m{HOSTILE}")
    agent.tools[0]["name"] = HOSTILE
    traffic.ask(agent, HOSTILE)
    agent.tools.reverse()
    traffic.ask(agent, HOSTILE)
    traffic.ask(agent, status=500)
    traffic.lines[-1]["response"]["body"]["error"]["message"] = HOSTILE
    for line in traffic.lines:
        line |= {"caller": HOSTILE, "tags": {"team": HOSTILE}}
    log = save(folder / "[red]\u202e.jsonl", traffic.lines)
    log.write_text(log.read_text() + HOSTILE + "\n")
    return log


@pytest.mark.parametrize("size", [WIDE, SMALL])
async def test_hostile_text_stays_text(tmp_path, size):
    async with opened(hostile_log(tmp_path), size=size, by="team") as screen:
        assert "[/etc/hosts] [b]x" in screen.text
        assert "␛[2J" in screen.text
        assert screen.styled("first_token") == ["10", "11"]
        for key in ("enter", "escape", "1", "j", "enter", "t", "G", "v", "4", "G", "escape", "4", "y"):
            await screen.press(key)
            assert not CONTROLS.search(screen.text + screen.app.clipboard)
            assert {cell_len(line) for line in screen.lines} == {size[0]}


async def test_a_difference_far_along_one_line_is_in_view(tmp_path):
    half = "word, " * 90_000
    log = save(tmp_path / "a.jsonl", edited(f"{half}apple {half}x", f"{half}pear {half}y").lines)
    async with opened(log, size=SMALL) as screen:
        assert screen.styled("first_token") == [" apple", " pear"]
        await screen.press("n")
        assert screen.styled("changed") == [" x", " y"]


@pytest.mark.parametrize("fate", ["deleted", "rewritten"])
async def test_a_log_that_changes_gets_a_message(tmp_path, fate):
    log = save(tmp_path / "a.jsonl", clock_traffic().lines)
    async with opened(log) as screen:
        log.unlink() if fate == "deleted" else log.write_text(log.read_text().replace("Time: 14", "Oops: 99"))
        await screen.press("m")
        assert "since it was read" in screen.text
        assert "Idle for longer" in screen.text
        await screen.press("n", "z", "t", "v")
        assert "since it was read" in screen.text
        assert "Oops" not in screen.text


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_random_keys_clicks_and_resizes(tmp_path, seed):
    chance = random.Random(seed)
    keys = [*"jkgGhl1234mM[]bFfsSxnN/tzcvVyod?a", "tab", "tab", "enter", "enter", "pagedown", "pageup", *["escape"] * 5]
    logs = hostile_log(tmp_path), save(tmp_path / "b.jsonl", clock_traffic().lines)
    async with opened(*logs, size=SMALL, follow=seed % 2 == 1) as screen:
        for _ in range(90):
            roll, (width, height) = chance.random(), screen.app.size
            if roll < 0.08:
                await screen.pilot.resize_terminal(
                    chance.choice([3, 20, 80, 109, 110, 160]), chance.choice([2, 9, 24, 46])
                )
            elif roll < 0.2 and height > 1:
                await screen.pilot.click(offset=(chance.randrange(width), chance.randrange(height - 1)))
            else:
                screen.app.simulate_key(chance.choice(keys))
                await screen.pilot.pause(0)
            assert not CONTROLS.search(screen.text)
        await screen.settle()
        assert screen.app.is_running
