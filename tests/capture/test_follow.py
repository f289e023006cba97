import json
import threading

import pytest

from cachescope import LogError
from cachescope.logs.follow import follow
from cachescope.model.exchange import Skipped
from tests.capture.rig import PATIENCE, PROMPT


def entry(name):
    return json.dumps({"request": {"body": PROMPT | {"model": name}}}) + "\n"


def append(file, text):
    with file.open("a") as log:
        log.write(text)


class Follower:
    def __init__(self, *paths):
        self.stop, self.records = threading.Event(), []
        self.batches = follow(paths, self.stop)

    def news(self):
        """Up to the next time that it has caught up, as (model or 'skipped', line)."""
        watchdog = threading.Timer(PATIENCE, self.stop.set)
        watchdog.start()
        records = [record for batch in iter(lambda: next(self.batches), []) for record in batch]
        watchdog.cancel()
        self.records += records
        return [
            ("skipped", each.line) if isinstance(each, Skipped) else (each.bodies.request["model"], each.exchange.line)
            for each in records
        ]


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "a.jsonl").write_text(entry("a"))
    return file


def test_half_written_torn_and_blank_lines(file):
    append(file, entry("b")[:30])
    follower = Follower(file)
    assert follower.news() == [("a", 1)]
    append(file, entry("b")[30:] + '\n{"torn\n' + entry("c").strip())
    assert follower.news() == [("b", 2), ("skipped", 4), ("c", 5)]
    append(file, "\n" + entry("d"))
    assert follower.news() == [("d", 6)]


def test_a_folder_that_comes_later_and_new_files_in_it(tmp_path):
    follower = Follower(tmp_path / "logs", tmp_path / "*.log")
    assert follower.news() == []
    (tmp_path / "logs").mkdir()
    for name in ("logs/a.jsonl", "logs/b.jsonl", "c.log"):
        append(tmp_path / name, entry(name))
        assert follower.news() == [(name, 1)]


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize("name", ["a.jsonl.1", "a-old.jsonl"])
def test_rotation_loses_and_repeats_nothing(file, name, whole_folder):
    follower = Follower(file.parent if whole_folder else file)
    follower.news()
    append(file, entry("b"))
    rotated = file.rename(file.with_name(name))
    append(file, entry("c"))
    assert follower.news() == [("b", 2), ("c", 1)]
    append(rotated, entry("late"))
    assert follower.news() == [("late", 3)]
    assert [record.exchange.load().request["model"] for record in follower.records] == ["a", "b", "c", "late"]


@pytest.mark.parametrize("names", [["shorter"], ["x", "y"], ["x", "y", "longer"]])
def test_truncation_starts_again_and_old_text_is_gone_rather_than_wrong(file, names):
    append(file, entry("b"))
    follower = Follower(file)
    follower.news()
    file.write_text("".join(map(entry, names)))
    assert follower.news() == [(name, number) for number, name in enumerate(names, 1)]
    with pytest.raises(LogError, match="changed or gone"):
        follower.records[0].exchange.load()


def test_a_file_that_is_no_log_is_told_once(file):
    file.write_text("plain text\n" * 100)
    assert Follower(file).news() == [("skipped", 1)]


def test_deletion_and_stopping(file):
    follower = Follower(file)
    follower.news()
    file.unlink()
    append(file, entry("new"))
    assert follower.news() == [("new", 1)]
    follower.stop.set()
    assert list(follower.batches) == []
