import json
import os
import random

import pytest

from tests.logs import foreign
from tests.traffic import Traffic


def save(folder, lines, chains, *, timed, lasts=4):
    """With no index. Returns the id of the response to each request file."""
    names, latest, answers = random.Random(1).sample(range(1000), len(lines)), {}, {}
    for number, (name, line, chain) in enumerate(zip(names, lines, chains, strict=True)):
        body = line["request"]["body"]
        link = f" cc_prev_req={latest[chain]};" if chain in latest else ""
        billing = {"type": "text", "text": f"x-anthropic-billing-header: cch={number};{link}"}
        files = {f"{name}.request.json": (body | {"system": [billing, *body["system"]]}, 0)}
        answers[f"{name}.request.json"] = None
        if line["response"]["status"] == 200:
            answer = line["response"]["body"] | {"id": f"msg_{number:024}", "model": body["model"]}
            latest[chain], answers[f"{name}.request.json"] = f"req_{999 - name}", answer["id"]
            files[f"req_{999 - name}.response.json"] = (answer, lasts)
        for file, (content, delay) in files.items():
            (folder / file).write_text(json.dumps(content))
            os.utime(folder / file, (0, foreign.epoch(line) + delay if timed else 1e9))
    return answers


def paired(analysis):
    found = (verdict for verdict in analysis.requests if verdict.digest.prompt.blocks)
    return {os.path.split(verdict.exchange.source)[1]: verdict.digest.outcome.id for verdict in found}


@pytest.mark.parametrize("timed", [True, False])
def test_overlapping_agents_are_paired_without_an_index(timed, tmp_path, load):
    traffic = Traffic()
    agents, chains = [traffic.agent() for _ in range(3)], [0, 1, 2, 1, 0, 2, 2, 0, 1]
    for chain in chains:
        traffic.ask(agents[chain], traffic.text(350 + 100 * chain), after=3)
    answers = save(tmp_path, traffic.lines, chains, timed=timed, lasts=2.5 if timed else 0)
    analysis = load(tmp_path)
    assert (paired(analysis), analysis.findings) == (answers, [])
    assert {verdict.exchange.started_at is not None for verdict in analysis.requests} == {timed}


def test_misses_and_retries_without_an_index(lines, tmp_path, load):
    lines.insert(2, lines[2] | {"started_at": foreign.iso(foreign.epoch(lines[2]) - 5), "response": {"status": 529}})
    answers = save(tmp_path, lines, [0] * 5, timed=True)
    analysis = load(tmp_path)
    assert paired(analysis) == answers
    assert [verdict.failed for verdict in analysis.requests] == [False, False, True, False, False]
    assert [verdict.cause for verdict in analysis.requests] == [None, None, None, "volatile-value", "expired"]


def test_a_doubtful_pair_is_not_guessed_and_its_cost_still_counts(tmp_path, load):
    traffic = Traffic()
    for _ in range(2):
        traffic.ask(traffic.agent(), after=1)
    save(tmp_path, traffic.lines, [0, 1], timed=True)
    analysis = load(tmp_path)
    assert set(paired(analysis).values()) == {None}
    assert analysis.totals.usage == traffic.analyze().totals.usage


def test_a_torn_file_or_index_row_costs_only_itself(lines, log, load, clean):
    index = foreign.raw_bodies(lines, log) / "index.jsonl"
    torn = log / json.loads(index.read_text().splitlines()[0])["request_file"]
    torn.write_text(torn.read_text()[:500])
    index.write_text(index.read_text()[:-20])
    analysis = load(log)
    assert {verdict.usage for verdict in analysis.requests} == {row[1] for row in clean}
    assert (len(analysis.requests), {each.source for each in analysis.skipped}) == (4, {str(torn), str(index)})
