"""Damaged logs end in verdicts and skipped lines, never in a traceback. FUZZ_ROUNDS makes the run longer."""

import base64
import json
import os
import random
import re

import pytest

from benchmarks import logs
from cachescope.engine import texts
from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.logs import eventstream
from cachescope.logs.sources import read
from cachescope.model.exchange import LogError
from cachescope.report import data
from tests.logs import foreign
from tests.logs.test_formats import sse, stream_of
from tests.logs.test_usage_only import rollout

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
_VALUES = b'null true 0 -1 1.5 1e999 NaN %d "" "x" "{" "\\ud800" "//[" [] [[]] [null] {} {"a":{}}'
VALUES = (_VALUES % 10**23).split()


def streamed(lines, path):
    return foreign.jsonl(path, (line | {"response": {"body": sse(line).decode()}} for line in lines))


def event_streams(lines, path):
    entries = [foreign.har_entry(line) for line in lines]
    for entry, line in zip(entries, lines, strict=True):
        frames = b"".join(map(foreign.chunk, stream_of(line)))
        entry["response"]["content"] = {"encoding": "base64", "text": base64.b64encode(frames).decode()}
    return foreign.har(entries, path, dict)


def transcript(lines, path):
    pairs = ((foreign.claude_row("user", at), foreign.claude_answer(str(at), at, 0, 9000)) for at in range(4))
    return foreign.jsonl(path, (row for pair in pairs for row in pair))


def unindexed(lines, path):
    (foreign.raw_bodies(lines, path) / "index.jsonl").unlink()
    return path


WRITERS = foreign.WRITERS | {
    "streamed": streamed,
    "event-streams": event_streams,
    "transcript": transcript,
    "rollout": lambda lines, path: foreign.jsonl(path, rollout()),
    "unindexed": unindexed,
}


def retyped(text, chance):
    """One value, of any depth, becomes one of another type."""
    places = [found.end() for found in re.finditer(rb'": ?', text)]
    at = chance.choice(places or [0])
    try:
        end = json.JSONDecoder().raw_decode(text.decode("latin-1"), at)[1]
    except ValueError:
        end = at
    return text[:at] + chance.choice(VALUES) + text[end:]


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        at, span = chance.randrange(len(text) + 1), chance.choice([1, 1, 4, 60, 3000])
        edits = [text[:at], text[:at] + text[at + span :], text[:at] + chance.randbytes(span) + text[at + span :]]
        text = retyped(text, chance) if chance.random() < 0.7 else chance.choice(edits)
    return text


def exercise(path):
    analysis = analyze_records(read([path]), Config())
    json.loads(b"".join(data.report(analysis)))
    for verdict in analysis.requests:
        try:
            texts.parts(verdict.digest)
            texts.reply_parts(verdict.digest)
        except LogError as error:
            assert "changed" not in str(error)


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_logs(name, lines, log):
    chance = random.Random(name)
    for line in lines:
        line["request"]["body"]["tools"] = line["request"]["body"]["tools"][:1]
    WRITERS[name](lines[:3], log)
    files = sorted(log.iterdir()) if log.is_dir() else [log]
    for _ in range(ROUNDS):
        file = chance.choice(files)
        whole = file.read_bytes()
        file.write_bytes(damaged(whole, chance))
        exercise(log)
        file.write_bytes(whole)


@pytest.mark.parametrize("kind", ["healthy", "chat", "responses", "gemini", "converse"])
def test_damaged_response_streams(kind, log):
    logs.write(kind, log, requests=1)
    line, chance = json.loads(log.read_bytes()), random.Random(kind)
    stream = foreign.text(line["response"]["body"]).encode()
    for _ in range(ROUNDS):
        line["response"]["body"] = damaged(stream, chance).decode(errors="replace")
        exercise(foreign.jsonl(log, [line]))


def test_damaged_event_streams(lines):
    chance, frames = random.Random(0), b"".join(map(foreign.chunk, stream_of(lines[0]))) + foreign.frame("metadata", {})
    for _ in range(ROUNDS * 50):
        assert all(isinstance(event, dict) for event in eventstream.events(damaged(frames, chance)))
