"""Runs the real app, presses its keys and reads its screen."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

from rich.style import Style

from cachescope.engine.config import Config
from cachescope.tui.app import CachescopeApp
from cachescope.tui.loading import Loader
from cachescope.tui.theme import palette
from tests.traffic import Traffic

WIDE, SMALL = (200, 50), (80, 24)


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    def styled(self, name):
        """The stretches of the screen that have one of the palette's backgrounds."""
        colour = Style.parse(getattr(palette(self.app), name)).bgcolor
        segments = (segment for strip in self.strips for segment in strip.simplify())
        return [each.text for each in segments if each.style and each.style.bgcolor == colour]

    def where(self, text):
        return next((line.index(text), y) for y, line in enumerate(self.lines) if text in line)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, f"{condition!r} never came:\n{self.text}"
            await asyncio.sleep(0.01)

    async def settle(self):
        for _ in range(2):
            await self.pilot.pause(0)
            await self.until(lambda: not any(worker.is_running for worker in self.app.workers))
        await self.pilot.pause(0)

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(key) if len(key) > 1 else self.app.post_message(_typed(key))
            await self.settle()

    async def click(self, text, times=1):
        await self.pilot.click(offset=self.where(text), times=times)
        await self.settle()


def _typed(character):
    from textual.events import Key
    from textual.keys import _character_to_key

    return Key(_character_to_key(character), character)


@asynccontextmanager
async def opened(*paths, size=WIDE, follow=False, selection=None, **options):
    app = CachescopeApp(Loader(list(map(str, paths)), Config(), selection, follow), **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: app.main and app.main.summary and app.loader.caught_up)
        await driver.settle()
        yield driver


def save(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def clock_traffic(calls=4):
    """A clock in the system prompt, and then a long pause."""
    traffic = Traffic()
    agent = traffic.agent()
    rules = agent.system
    for number in range(calls):
        agent.system = f"Time: 14:{10 + number}:07\n{rules}"
        traffic.ask(agent)
    traffic.ask(agent)
    traffic.ask(agent, after=700)
    return traffic


def edited(before, after):
    """Two calls whose system prompts end differently."""
    traffic = Traffic()
    agent = traffic.agent()
    rules = agent.system
    for ending in (before, after):
        agent.system = f"{rules}\n{ending}"
        traffic.ask(agent)
    return traffic
