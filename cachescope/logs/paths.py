"""From the names that a user gives to files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cachescope.logs.storage import STANDARD_INPUT
from cachescope.model.exchange import Skipped

Paths = Iterable[str | os.PathLike[str]]

_NO_LOGS = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
_CLUTTER = {".gitignore", ".DS_Store"}


def expand(paths: Paths) -> tuple[list[Path], list[Skipped]]:
    """Each file once, in the order named, and the names that led to none."""
    files: dict[str, Path] = {}
    skipped: list[Skipped] = []
    for path in paths:
        name = os.fspath(path)
        found = [file for match in _matches(name) for file in _files(match, skipped)]
        if not found:
            reason = "the folder holds no files" if os.path.isdir(name) else "no file matches"  # noqa: PTH112
            skipped.append(Skipped(name, None, reason))
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values()), skipped


def _matches(name: str) -> list[Path]:
    """Windows shells leave `*` and `~` as they are, and so does any shell within quotes."""
    if os.path.lexists(name):
        return [Path(name)]
    name = os.path.expanduser(name)  # noqa: PTH111
    if not re.search(r"[*?[]", name):
        return [Path(name)] if name else []
    return [Path(match) for match in sorted(glob.glob(name, recursive=True), key=_natural)]  # noqa: PTH207


def _files(path: Path, skipped: list[Skipped]) -> Iterator[Path]:
    if path == STANDARD_INPUT or not os.path.isdir(path):  # noqa: PTH112
        yield path
        return

    def refused(error: OSError) -> None:
        skipped.append(Skipped(str(error.filename), None, (error.strerror or "cannot be listed").lower()))

    for folder, folders, names in os.walk(path, onerror=refused):
        folders[:] = sorted(set(folders) - _NO_LOGS, key=_natural)
        files = (Path(folder, name) for name in sorted(set(names) - _CLUTTER, key=_natural))
        yield from filter(os.path.isfile, files)  # a pipe or a socket would block


def _natural(name: str) -> tuple[list[str], str]:
    """`2.json` before `10.json`, and `log.jsonl` before `log.2.jsonl`: without times, the order of files counts."""
    stem = re.sub(r"(\.[a-z]+)+$", "", name)
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", stem)], name
