"""The workbench, by its keys and what it draws."""

import asyncio
import json
import random
import sys
import threading
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze
from cachescope.model.display import visible
from cachescope.replay.destination import Target
from cachescope.tui.base import BaseApp
from cachescope.tui.workbench import Choices, WorkbenchScreen, editing
from cachescope.tui.workbench.confirm import Confirmation
from cachescope.tui.workbench.editor import edited_in, escaped, unescaped
from tests.replay.benches import clock_traffic, write_log

HOSTILE = "[/etc/hosts] [bold]x \x1b[2J\x9b \u202e \r 日本 <|endoftext|> ‹U+0041›\n"


class Person:
    def __init__(self, pilot, workbench):
        self.pilot, self.app, self.workbench = pilot, pilot.app, workbench

    def text(self):
        return "\n".join(line.text for line in self.app.screen._compositor.render_strips())

    async def sees(self, *phrases):
        deadline = time.monotonic() + 60
        while not all(phrase in self.text() for phrase in phrases):
            assert time.monotonic() < deadline, f"{phrases} not in\n{self.text()}"
            await asyncio.sleep(0.01)

    async def press(self, *keys, sees=()):
        await self.pilot.press(*keys)
        await self.sees(*[sees] if isinstance(sees, str) else sees)

    async def answer(self, key, question, text, sees, submit="enter"):
        await self.press(key, sees=question)
        self.app.screen.query_one("Input").value = text
        await self.press(submit, sees=sees)


@pytest.fixture
def workbench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @asynccontextmanager
    async def opened(provider="anthropic", size=(200, 50), text="", url=None, gone=False, **options):
        log = write_log(tmp_path, clock_traffic(provider, text).lines)
        verdict = analyze([log], config=Config()).requests[-1]
        if gone:
            log.unlink()
        screen = WorkbenchScreen(verdict, Config(), choices=Choices(Target(url)), **options)
        async with BaseApp(screen).run_test(size=size, notifications=True) as pilot:
            person = Person(pilot, screen)
            if not (gone or options):
                await person.sees("predicts the logged miss", "breakpoint" if provider == "anthropic" else "Current")
            yield person

    return opened


@pytest.mark.parametrize("size", [(200, 50), (80, 24)])
async def test_the_whole_loop(workbench, size, upstream, tmp_path):
    async with workbench(size=size, url=upstream.url) as person:
        logged = (tmp_path / "log.jsonl").read_bytes()
        await person.press("f", "r", sees=("✓ hit predicted", "- Current time: 14:11:00", "+ Current time: 14:11:00"))
        await person.press("l", sees=(f"{upstream.url}/v1/messages", "about $0.", "y send"))
        assert not upstream.received and "confirmed" not in person.text()
        await person.press("y", sees=("✗ miss confirmed", "✓ hit confirmed"))
        await person.answer("s", "Save the trials", "trials.jsonl", "Saved 4 trials")
        await person.answer("x", "Export the pair", "fix.py", "Wrote fix.py")
        await person.pilot.press("escape")
        assert person.workbench not in person.app.screen_stack
    saved = analyze([tmp_path / "trials.jsonl"], config=Config())
    assert sorted(verdict.cause or "" for verdict in saved.requests) == [""] * 6 + ["volatile-value"] * 2
    assert len(upstream.received) == 4 and (tmp_path / "log.jsonl").read_bytes() == logged
    compile((tmp_path / "fix.py").read_text(), "fix.py", "exec")


async def test_an_edit_is_predicted_as_it_is_typed_and_can_be_undone(workbench):
    async with workbench(text=HOSTILE, edit=True) as person:
        await person.sees("system[0].text in the request", "✗ miss predicted   read 0", "[/etc/hosts]")
        assert all(visible(line) == line for line in person.text().split("\n"))
        await person.press("delete", "0", sees="✓ hit predicted   read")
        await person.press("ctrl+s", sees=("predicts a hit", "+ Current time: 14:10:00"))
        await person.press("u", sees="predicts the logged miss")
        await person.press("U", sees="predicts a hit")
        await person.press("escape", sees="not saved")
        await person.press("R", sees="None yet")


async def test_a_huge_block_is_edited_through_a_window(workbench):
    async with workbench(text="word " * 50_000, edit=True) as person:
        await person.sees("characters 1 to 4,018 of 2", "miss predicted   read")
        await person.press("delete", "0", "ctrl+s", sees="predicts a hit")
        baseline, request = (side.body()["system"] for side in person.workbench.bench.draft.pair)
        assert baseline == request


async def test_broken_json_stays_in_the_editor(workbench):
    async with workbench(edit=True, block=(1, 0)) as person:
        await person.sees("tools[0] in the request", "miss predicted   read")
        await person.press("x", "ctrl+s", sees=("That is not JSON", "x{"))
        await person.press("backspace", "down", "end", "left", "left", "2", "ctrl+t", sees="Edit tools[0] in both")


async def test_markers_lifetimes_waits_models_and_settings(workbench):
    async with workbench() as person:
        await person.press("b", sees="- 5m marker on system[0]")
        await person.press("u", "f", sees="predicts a hit")
        await person.answer("w", "In the log it was 20 s", "20m", "Idle for longer than 5 min")
        await person.press("T", sees=("predicts a hit", "breakpoint 1 · 1h"))
        await person.answer("S", "max_tokens=1024", "speed=fast", "The speed setting changes", "ctrl+r")
        await person.press("u", sees="predicts a hit")
        await person.answer("M", "own cache", "claude-opus-4-8", "The model changes", "ctrl+r")


async def test_trials_are_compared_in_the_panes(workbench):
    async with workbench() as person:
        await person.press("f", "r", sees="request of trial 2")
        await person.press("left_square_bracket", "p", "right_square_bracket", sees=("of trial 1", "of trial 2"))
        await person.press("escape", "left_square_bracket", sees=("baseline", "of trial 1", "▶+ Current time"))
        await person.press("e", sees=("Edits apply to the draft", "request of trial 2"))


async def test_a_failure_or_a_cancel_loses_no_edit(workbench, upstream):
    upstream.answer = lambda *_: (429, {}, json.dumps({"error": {"message": "[/slow] down"}}))
    async with workbench() as person:
        await person.press("f", "l", sees="Set ANTHROPIC_API_KEY")
        await person.pilot.press("y")
        await person.answer("u", "Base URL", upstream.url, "y send")
        await person.press("y", sees=("answered 429: [/slow] down", "your edits are kept"))
        asked = threading.Event()
        upstream.answer = lambda *_: asked.set() or upstream.hang()
        await person.press("l", sees="y send")
        await person.press("y", sees="esc cancels")
        await asyncio.to_thread(asked.wait, 60)
        await person.press("escape", sees=("Cancelled", "+ Current time: 14:11:00", "✓ hit predicted"))
    assert len(upstream.received) == 2


async def test_a_log_that_is_gone_gets_a_message(workbench):
    async with workbench(gone=True) as person:
        await person.sees("This cannot be replayed", "log.jsonl")
        await person.press(*"frlebsp", "right_square_bracket", sees="This cannot be replayed")


KEYS = [
    *"ffrleebBvVTMSwuuURpcntzjjkgGdysx?/a+-0{ ",
    *("left_square_bracket", "right_square_bracket", "tab", "down", "pagedown", "backspace"),
    *("enter", "escape", "ctrl+s", "ctrl+t", "ctrl+r", "ctrl+o") * 2,
]


@pytest.mark.parametrize(("seed", "provider"), list(enumerate(["bedrock", "gpt-5.6"])))
async def test_random_keys_clicks_and_resizes_never_crash(workbench, upstream, seed, provider, monkeypatch):
    monkeypatch.setenv("EDITOR", "true")
    # Random typing must pick no address, and no file outside the scratch folder.
    monkeypatch.setattr(Confirmation, "action_base_url", lambda _: None)
    monkeypatch.setattr(editing, "_path", lambda name: Path(name.replace("/", "_")))
    monkeypatch.setattr(WorkbenchScreen, "dismiss", lambda _: None)
    chance = random.Random(seed)
    async with workbench(provider, (120, 40), HOSTILE, upstream.url) as person:
        app = person.app
        for _ in range(80):
            roll, key = chance.random(), chance.choice(KEYS)
            if roll < 0.03:
                await person.pilot.resize_terminal(chance.randint(20, 160), chance.randint(6, 45))
            elif roll < 0.08:
                await person.pilot.click(
                    offset=(chance.randrange(app.size.width), chance.randrange(app.size.height - 1))
                )
            else:
                app.simulate_key({" ": "space", "?": "question_mark", "/": "slash", "+": "plus"}.get(key, key))
                await asyncio.sleep(chance.choice((0, 0.01, 0.03)))
        await person.pilot.pause()
        assert app.return_code is None and person.workbench.bench.trials


@given(st.text(st.sampled_from("a\n\r\t\x1b\u202e\u2028‹›U+0F") | st.characters(codec="utf-8")))
def test_the_editor_gives_back_exactly_what_it_was_given(text):
    for sample in (text, f"‹U+0041›{text}"):
        assert unescaped(escaped(sample)) == sample
        assert all(visible(line) == line for line in escaped(sample).replace("\t", "").split("\n"))


def test_an_outside_editor_adds_no_newline(tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text("import sys\nwith open(sys.argv[1], 'ab') as file: file.write(b' more\\n')")
    assert edited_in(f"{sys.executable} {editor}", "one\r\ntwo") == "one\r\ntwo more"
    assert isinstance(edited_in("no-such-editor", "text"), OSError)
