"""Takes the pictures in this folder from the real app, opened on sample_logs/.

Usage: python -m screenshots.make
"""

import asyncio
import re
from pathlib import Path
from typing import NamedTuple

from tests.tui.driving import SMALL, opened

FOLDER = Path(__file__).parent


class Picture(NamedTuple):
    steps: list[tuple[str, str]]
    """Keys to press, and what is on the screen once they have had their effect."""
    size: tuple[int, int] = (150, 44)
    logs: str = "*"


PICTURES = {
    "main": Picture([]),
    "light": Picture([("d j j t", "tools[0]")]),
    "requests": Picture([("j enter j", "shown")]),
    "narrow": Picture([], SMALL),
    "workbench": Picture([("r", "miss predicted"), ("f", "Current time"), ("r", "hit predicted")]),
    "plan": Picture([("p", "Best markers")], (150, 36), "idle-too-long"),
}


async def take(picture: Picture) -> str:
    logs = sorted(FOLDER.with_name("sample_logs").glob(f"{picture.logs}.jsonl"))
    async with opened(*logs, size=picture.size) as screen:
        await screen.until("breakpoint" if picture.size != SMALL else "baseline")
        for keys, shown in picture.steps:
            await screen.press(*keys.split())
            await screen.until(shown)
        await screen.settle()
        svg = screen.app.export_screenshot(title="cachescope", simplify=True)
    # Fonts come from the reader's machine, so that looking at a picture fetches nothing.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code, monospace", "DejaVu Sans Mono, Menlo, Consolas, monospace")


if __name__ == "__main__":
    for name, picture in PICTURES.items():
        (FOLDER / f"{name}.svg").write_text(asyncio.run(take(picture)), encoding="utf-8")
