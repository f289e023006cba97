"""What changed inside a tool or a call, in words."""

from collections.abc import Iterator
from typing import Any

from cachescope.diagnosis.slight import as_json
from cachescope.model.body import compact
from cachescope.model.display import clip
from cachescope.model.prompt import Part

_MOST_NOTES, _MOST_CHARS, _VALUE = 4, 50_000, 32


def describe(old: Part, new: Part) -> list[str]:
    """Empty unless both blocks are JSON for the same tool or call."""
    if old.label != new.label or max(len(old.text), len(new.text)) > _MOST_CHARS:
        return []
    before, after = as_json(old), as_json(new)
    if before is None or after is None:
        return []
    try:
        notes = [*_reordered(before, after, ()), *_edits(before, after)]
    except RecursionError:
        return []
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"and {len(notes) - _MOST_NOTES + 1:,} more changes"]
    return notes or ["the same JSON, spelt another way"]


def _reordered(old: Any, new: Any, path: tuple[str | int, ...]) -> Iterator[str]:
    """deepdiff ignores the order of keys, and a cache does not."""
    if isinstance(old, dict) and isinstance(new, dict):
        was, now = [key for key in old if key in new], [key for key in new if key in old]
        if was != now:
            yield f"{_name(path)}: keys reordered, {clip(', '.join(was), _VALUE)} → {clip(', '.join(now), _VALUE)}"
        for key in now:
            yield from _reordered(old[key], new[key], (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, items in enumerate(zip(old, new, strict=False)):
            yield from _reordered(*items, (*path, index))


def _edits(old: Any, new: Any) -> Iterator[str]:
    from deepdiff import DeepDiff

    changes = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0, zip_ordered_iterables=True)
    for kind, levels in changes.items():
        for level in levels:
            name = _name(tuple(level.path(output_format="list")))
            if kind.endswith("added"):
                yield f"{name}: added {clip(compact(level.t2), 2 * _VALUE)}"
            elif kind.endswith("removed"):
                yield f"{name}: removed"
            else:
                was, now = compact(level.t1), compact(level.t2)
                yield f"{name}: {was} → {now}" if max(len(was), len(now)) <= _VALUE else f"{name}: edited"


def _name(path: tuple[str | int, ...]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".") or "top level"
