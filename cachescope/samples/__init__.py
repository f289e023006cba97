"""Four short stories to try cachescope on. The prompts are made up, and the usage is the sandbox's."""

from os import PathLike
from pathlib import Path

from cachescope.samples import clock, expiry, healthy, shuffled

_STORIES = {
    "clock-in-system.jsonl": clock.story,
    "healthy-agent.jsonl": healthy.story,
    "idle-too-long.jsonl": expiry.story,
    "shuffled-tools.jsonl": shuffled.story,
}


def write(folder: str | PathLike[str]) -> list[Path]:
    """Writes one log for each story, the same every time."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    logs = {Path(folder, name): story for name, story in _STORIES.items()}
    for log, story in logs.items():
        log.write_bytes(b"".join(story()))
    return list(logs)
