import random
import threading

import pytest
from textual.worker import get_current_worker

from cachescope.tui import plan as plan_screen
from cachescope.tui.base import BaseApp
from cachescope.tui.plan import PlanScreen
from tests.plan import apps
from tests.traffic import analyze_lines


def text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def planned(pilot):
    await pilot.pause()
    await pilot.app.workers.wait_for_complete()
    await pilot.pause()


@pytest.mark.parametrize("size", [(200, 50), (80, 24)])
async def test_it_opens_on_the_advice_and_copies_the_code(size):
    app = BaseApp(PlanScreen(apps.rare_visitors().analyze()))
    async with app.run_test(size=size) as pilot:
        await planned(pilot)
        assert "1h on the last system block, 5m on the newest message" in text(app)
        assert "▸ Best markers" in text(app)
        await pilot.press("G")
        await pilot.pause()
        assert "Every repeated token is read" in text(app)
        await pilot.press("d", "tab", "G")
        await pilot.pause()
        assert "the real bill was" in text(app)
        await pilot.press("c")
        assert 'mark(request, "system", "1h")' in app.clipboard


async def test_keys_work_while_it_plans_and_leaving_stops_the_work(monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless(analysis, progress):
        progress(1, 4)
        started.set()
        get_current_worker().cancelled_event.wait(60)
        try:
            progress(2, 4)
        except BaseException:
            stopped.set()
            raise

    monkeypatch.setattr(plan_screen, "make_plan", endless)
    app = BaseApp(PlanScreen(apps.chat().analyze()))
    async with app.run_test() as pilot:
        await pilot.pause()
        assert started.wait(60)
        await pilot.press("tab", "c", "d")
        assert "25%" in text(app)
        assert not app.current_theme.dark
        await pilot.press("q")
    assert stopped.wait(60)


async def test_a_log_with_no_price_gets_a_sentence():
    traffic = apps.chat("vllm")
    for line in traffic.lines:
        line["request"]["body"]["model"] = "[/b]\x1b[2J"
    app = BaseApp(PlanScreen(traffic.analyze()))
    async with app.run_test() as pilot:
        await planned(pilot)
        assert "No price is known for [/b]␛[2J" in text(app)


async def test_random_keys_clicks_and_sizes():
    chance = random.Random(7)
    keys = ["up", "down", "j", "k", "g", "G", "tab", "shift+tab", "enter", "pageup", "pagedown", "c", "d", "x", "space"]
    analysis = analyze_lines(apps.clocked(pause=400).lines + apps.reminded("bedrock").lines + apps.chat("gpt-4o").lines)
    screen = PlanScreen(analysis)
    app = BaseApp(screen)
    async with app.run_test(size=(120, 40)) as pilot:
        for _ in range(50):
            roll = chance.random()
            if roll < 0.2:
                await pilot.resize_terminal(chance.choice([12, 30, 80, 110, 200]), chance.choice([4, 10, 24, 50]))
            elif roll < 0.3:
                await pilot.click(offset=(chance.randrange(app.size.width), chance.randrange(app.size.height - 1)))
            else:
                await pilot.press(chance.choice(keys))
        await pilot.resize_terminal(200, 50)
        await planned(pilot)
        assert app.screen is screen
        assert "The time changes in the system prompt" in text(app)
