"""What has been done to a pair, as a diff that is small enough to carry into code."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from cachescope.model.body import compact
from cachescope.model.display import clip, plural, ttl_name
from cachescope.model.prompt import Part
from cachescope.replay.draft import SIDES, Draft, Request
from cachescope.replay.edits import settings_of, timing
from cachescope.tokens.common import common_ends, differences

_LINES, _WIDTH, _HUNKS = 4, 160, 8


@dataclass(frozen=True)
class Hunk:
    """The lines quote the log, so they need `visible`."""

    path: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    where: str = "both"


def changes(before: Draft, after: Draft) -> list[Hunk]:
    old, new = (_few(list(_hunks(before.side(side), after.side(side)))) for side in SIDES)
    hunks = [hunk if hunk in new else replace(hunk, where="baseline") for hunk in old]
    hunks += [replace(hunk, where="request") for hunk in new if hunk not in old]
    if before.gap != after.gap:
        hunks.append(Hunk("timing", (timing(before.gap),), (timing(after.gap),), "request"))
    return hunks


def _few(hunks: list[Hunk]) -> list[Hunk]:
    more = len(hunks) - _HUNKS
    return [*hunks[:_HUNKS], Hunk(f"and {plural(more, 'more change')}", (), ())] if more > 1 else hunks


def _hunks(old: Request, new: Request) -> Iterator[Hunk]:
    if old is new:
        return
    yield from _settings(old, new)
    olds, news = ([part.label for part in side.parts if part.kind == "tool"] for side in (old, new))
    reordered = olds != news and sorted(olds) == sorted(news)
    if reordered:
        yield _hunk("tools", [", ".join(olds)], [", ".join(news)])
    for gone, come in differences(old.prompt.keys, new.prompt.keys):
        removed, added = (
            [part for part in parts if not (reordered and part.kind == "tool")]
            for parts in (old.parts[gone], new.parts[come])
        )
        yield from _blocks(removed, added)
    was, now = _markers(old), _markers(new)
    if list(was) != list(now) and list(was.values()) != list(now.values()):
        removed_markers = [text for text in was.values() if text not in now.values()]
        yield _hunk("markers", removed_markers, [text for text in now.values() if text not in was.values()])


def _settings(old: Request, new: Request) -> Iterator[Hunk]:
    was, now = (
        {name: compact(value) for name, value in settings_of(side).items() if name != "cache_control"}
        | {"model": str(side.digest.options.model), "host": side.digest.route.host}
        | {"anthropic-beta": side.headers.get("anthropic-beta", "")}
        for side in (old, new)
    )
    for name in was | now:
        if was.get(name) != now.get(name):
            yield _hunk(name, *([values[name]] if values.get(name) else [] for values in (was, now)))
    if old.headers != new.headers and old.digest.scope.get("credential") != new.digest.scope.get("credential"):
        yield Hunk("credential", ("its own key",), ("the baseline's key",))


def _markers(request: Request) -> dict[tuple[int, int], str]:
    """By distance from the end of their section, which is how code places them."""
    prompt, found = request.prompt, {}
    for position, ttl in request.markers.items():
        where = prompt.path(position - 1).removesuffix(".text") if position else "the request"
        behind = prompt.span(prompt.section(position - 1)).stop - position if position else -1
        found[hash((prompt.section(position - 1), behind)), ttl] = f"{ttl_name(ttl)} marker on {where}"
    return found


def _blocks(removed: list[Part], added: list[Part]) -> Iterator[Hunk]:
    for was, now in zip_longest(removed, added):
        olds, news = _lines(was), _lines(now)
        stretches = differences(olds, news)
        gone = [line for stretch, _ in stretches for line in olds[stretch]]
        come = [line for _, stretch in stretches for line in news[stretch]]
        if any(line.strip() for line in gone + come):
            gone, come = ([line for line in lines if line.strip()] for lines in (gone, come))
        elif was and now:  # only blank lines differ, so they are shown where they stand
            start = max(common_ends(was.text, now.text)[0] - 30, 0)
            gone, come = ([f"{'…' if start else ''}{part.text[start:]}"] for part in (was, now))
        yield _hunk((now or was).path, gone, come)


def _lines(part: Part | None) -> list[str]:
    if part is None:
        return []
    if part.kind == "tool":
        return [line.rstrip(",") for line in json.dumps(part.value, indent=0, ensure_ascii=False).split("\n")]
    return (part.text or f"({part.kind})").split("\n")


def _hunk(path: str, removed: list[str], added: list[str]) -> Hunk:
    if (
        len(removed) == len(added) == 1
        and path != "tools"
        and (same := common_ends(removed[0], added[0])[0]) > _WIDTH // 3
    ):
        removed, added = ([f"…{lines[0][same - 24 :]}"] for lines in (removed, added))
    return Hunk(path, _short(removed), _short(added))


def _short(lines: list[str]) -> tuple[str, ...]:
    if len(lines) > _LINES:
        lines = [*lines[:2], f"… {plural(len(lines) - 2, 'more line')}"]
    return tuple(clip(line, _WIDTH) for line in lines)
