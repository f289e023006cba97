"""Real files from other tools, against totals that are counted here with none of cachescope's code."""

import base64
import gzip
import json
import re

import pytest
import yaml


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def document(path):
    return json.loads(path.read_bytes())


def parts(usage):
    """(uncached, read, written, output), from any API's usage."""
    if "inputTokens" in usage:
        return tuple(usage[f"{name}Tokens"] for name in ("input", "cacheReadInput", "cacheWriteInput", "output"))
    if "inputTokenCount" in usage:
        return usage["inputTokenCount"], 0, 0, usage["outputTokenCount"]
    cached = usage.get("input_tokens_details", {}).get("cached_tokens", usage.get("cached_input_tokens", 0))
    read, written = usage.get("cache_read_input_tokens", cached), usage.get("cache_creation_input_tokens", 0)
    return usage["input_tokens"] - cached, read, written, usage["output_tokens"]


def usage_in(text):
    """Of a JSON body or an event stream, in which later counts replace earlier ones."""
    if text.lstrip().startswith("{"):
        return json.loads(text)["usage"]
    usage = {}
    for event in map(json.loads, re.findall(r"^data: (\{.*)$", text, re.MULTILINE)):
        usage |= (event.get("message") or event.get("response") or event).get("usage") or {}
    return usage


def transcript(path):
    messages = [row["message"] for row in rows(path) if row["type"] == "assistant"]
    return {each["id"]: each["usage"] for each in messages if each["model"] != "<synthetic>"}.values()


def rollout(path):
    """By differences in the running total, which the reader uses only to tell repeats."""
    totals = [row["payload"]["info"]["total_token_usage"] for row in rows(path) if row["payload"].get("info")]
    steps = zip([dict.fromkeys(totals[0], 0), *totals], totals, strict=False)
    return [{name: now[name] - before[name] for name in now} for before, now in steps if now != before]


def har(path):
    for entry in document(path)["log"]["entries"]:
        content = entry["response"]["content"]
        if "eventstream" in content["mimeType"]:
            last = re.findall(rb'"bytes":"([^"]+)"', base64.b64decode(content["text"]))[-1]
            yield json.loads(base64.b64decode(last))["amazon-bedrock-invocationMetrics"]
        else:
            yield usage_in(content["text"])


def cassette(path):
    for interaction in yaml.safe_load(path.read_bytes())["interactions"]:
        response = interaction["response"]
        body = json.dumps(response["parsed_body"]) if "parsed_body" in response else response["body"]["string"]
        yield usage_in(gzip.decompress(body).decode() if isinstance(body, bytes) else body)


def trace(path):
    return [usage_in(row["response"].get("body_raw") or json.dumps(row["response"]["body"])) for row in rows(path)]


def tap(records):
    return [record.get("record", record)["response"]["body"]["usage"] for record in records]


COUNTS = {
    "bedrock/*": lambda path: [row["input"] | row["output"] for row in rows(path)],
    "claude-code-raw-bodies": lambda path: [document(file)["usage"] for file in path.glob("*.response.json")],
    "claude-code-transcript/*": transcript,
    "claude-tap/*-format-json.json": lambda path: [row["response"]["usage"] for row in document(path)],
    "claude-tap/*.reshaped.json": lambda path: tap(document(path)["packets"]),
    "claude-tap/*.jsonl": lambda path: tap(rows(path)),
    "claude-tap/*.ctap.json": lambda path: tap(document(path)["records"]),
    "claude-trace/*": trace,
    "codex-rollout/*": rollout,
    "har/mirascope*": har,
    "har/pollyjs*": har,
    "vcr/*": cassette,
}


@pytest.mark.parametrize("pattern", COUNTS)
def test_totals(pattern, shared, load):
    paths = list((shared / "formats").glob(pattern))
    assert paths
    for path in paths:
        expected, analysis = list(COUNTS[pattern](path)), load(path)
        found = [(u.uncached, u.cache_read, u.cache_write, u.output) for v in analysis.requests if (u := v.usage)]
        assert (len(analysis.requests), analysis.skipped) == (len(expected), ()), path
        assert sorted(found) == sorted(parts(usage) for usage in expected if usage), path


def test_every_file_is_counted_or_explained(shared, load):
    folder = shared / "formats"
    counted = {path for pattern in COUNTS for path in folder.glob(pattern)}
    others = [path for path in folder.glob("*/*") if not {path, path.parent} & counted]
    assert others
    for path in others:
        analysis = load(path)
        assert not analysis.requests
        assert all(re.search("not a call to a model|mitmdump", each.reason) for each in analysis.skipped), path


def test_cassettes_give_the_same_report_as_their_twins(shared, cachescope):
    def report(path):
        found = json.loads(cachescope("report", "--json", path).stdout)
        times = "|started_at|first_seen|last_seen" if path.suffix == ".har" or "below-minimum" in path.name else ""
        return re.sub(rf'"(source{times})": "[^"]*"', "", json.dumps(found, indent=1))  # a HAR has the client's clock

    for path in [*(shared / "formats").glob("vcr/*"), *(shared / "formats").glob("har/mirascope*")]:
        assert report(path) == report(shared / "recordings" / f"{path.name.partition('.')[0]}.jsonl"), path


def test_raw_bodies_pair_the_same_without_their_index(shared, load):
    folder = shared / "formats" / "claude-code-raw-bodies"
    analyses = load(folder), load(*folder.glob("*.json"))
    indexed, inferred = ([(v.exchange.source, v.digest.outcome.id) for v in each.requests] for each in analyses)
    assert indexed == inferred


def test_transcripts_show_their_rebuilds(shared, load):
    expected = {
        "compaction-and-synthetic": {"expired", "compaction"},
        "idle-expiry": {"expired"},
        "system-changed": {"system-edited"},
        "tools-changed": {"tools-changed"},
    }
    for name, causes in expected.items():
        analysis = load(f"{shared}/formats/claude-code-transcript/{name}*")
        assert {finding.cause for finding in analysis.findings} == causes
