"""However a log was saved, and wherever it is."""

import copy
import gzip
import json
import os
import tracemalloc
from codecs import BOM_UTF8

import pytest
import zstandard

from cachescope.logs import entries, scanner, sources, storage
from cachescope.model.exchange import LogError, Record
from tests.logs import foreign
from tests.logs.foreign import epoch, jsonl


def dumped(lines, between="\n", **options):
    return between.join(json.dumps(line, **options) for line in lines).encode()


def with_reply(lines, text):
    return dumped(lines).replace(b'"content": []', b'"content": [{"type": "text", "text": %b}]' % text)


def changed(lines, change):
    lines = copy.deepcopy(lines)
    for line in lines:
        change(line)
    return dumped(lines)


def as_strings(line):
    for part in ("request", "response"):
        line[part]["body"] = json.dumps(line[part]["body"])


SAVINGS = {
    "no final newline": dumped,
    "bom": lambda lines: BOM_UTF8 + dumped(lines),
    "a bom on each line": lambda lines: BOM_UTF8 + dumped(lines, "\n\ufeff"),
    "crlf": lambda lines: dumped(lines, "\r\n") + b"\r\n",
    "cr": lambda lines: dumped(lines, "\r"),
    "pasted": lambda lines: b"// from staging\n```json\n%b\n```\n" % json.dumps(lines, indent=2).encode(),
    "a list beside the request": lambda lines: dumped({"events": [{"name": "sent"}]} | line for line in lines),
    "blank lines": lambda lines: b"\n" + dumped(lines, "\n \t\n\n"),
    "zeros after a crash": lambda lines: dumped(lines, "\n\0\0\0\0") + b"\n\0\0\0",
    "pretty": lambda lines: dumped(lines, indent=2),
    "pretty with bom and crlf": lambda lines: BOM_UTF8 + dumped(lines, indent=4).replace(b"\n", b"\r\n"),
    "wrapped by hand": lambda lines: dumped(lines).replace(b' "request"', b'\n "request"'),
    "run together": lambda lines: dumped(lines, ""),
    "commas": lambda lines: dumped(lines, ",\n") + b",",
    "array": lambda lines: json.dumps(lines).encode(),
    "pretty array": lambda lines: BOM_UTF8 + json.dumps(lines, indent=2).encode(),
    "two arrays": lambda lines: dumped([lines[:1], [], lines[1:]]),
    "in an object": lambda lines: dumped([{"count": 4, "requests": lines}]),
    "lines as strings": lambda lines: dumped(map(json.dumps, lines)),
    "in a logger's envelope": lambda lines: dumped({"level": "INFO", "message": json.dumps(x)} for x in lines),
    "raw u+2028": lambda lines: with_reply(lines, '"a\u2028b\x85c"'.encode()),
    "lone surrogate": lambda lines: with_reply(lines, rb'"a\ud83d"'),
    "lone surrogate in an array": lambda lines: b"[%b]" % with_reply(lines, rb'"a\ud83d"').replace(b"\n", b","),
    "nan": lambda lines: changed(lines, lambda line: line["request"]["body"].update(temperature=float("nan"))),
    "bodies as strings": lambda lines: changed(lines, as_strings),
    "status as text": lambda lines: changed(lines, lambda line: line["response"].update(status="200")),
    "more fields": lambda lines: changed(lines, lambda line: line.update(host="web-1", version="2.4.1")),
    "seconds": lambda lines: changed(lines, lambda line: line.update(started_at=epoch(line))),
    "milliseconds": lambda lines: changed(lines, lambda line: line.update(started_at=int(epoch(line) * 1000))),
    "nanoseconds as text": lambda lines: changed(lines, lambda x: x.update(started_at=str(int(epoch(x)) * 10**9))),
    "no zone": lambda lines: dumped(lines).replace(b"+00:00", b""),
    "gzip in members": lambda lines: b"".join(gzip.compress(dumped([line]) + b"\n") for line in lines),
    "zstd in frames": lambda lines: b"".join(zstandard.compress(dumped([line]) + b"\n") for line in lines),
    "gzipped array": lambda lines: gzip.compress(json.dumps(lines, indent=1).encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_result(saving, lines, log, result, clean):
    log.write_bytes(SAVINGS[saving](lines))
    assert result(log) == clean


@pytest.mark.parametrize("window", [1, 7, 300])
def test_a_document_reads_the_same_through_any_window(window, lines, log, result, clean, monkeypatch):
    monkeypatch.setattr(scanner, "_WINDOW", window)
    values = {"count": 123456789, "odd": ["é✓😀\n", True, None, -1.5e-30, float("-inf")] * 40}
    log.write_text(json.dumps(values | {"requests": lines}, indent=1))
    assert result(log) == clean


def test_header_names_may_be_in_any_case(lines, log, load):
    lines[1]["request"]["headers"] = {"X-API-Key": "another key"}
    assert load(jsonl(log, lines)).requests[1].digest.scope != load(log).requests[0].digest.scope


@pytest.mark.parametrize(
    ("garbage", "reason"),
    [
        (b"[INFO] starting", "not a JSON object"),
        (b"\x00\x01\xff\xfe", "UTF-8"),
        (b"42", "not a JSON object"),
        (b'{"request": {"body": {"model": "cla', "cut short"),
        (b'{"request": nope}', "broken at column 13"),
        (b"{'request': {}}", "json.dumps"),
        (b'{"event": "login"}', "no request"),
        (b'{"request": {"url": "https://example.com/orders", "body": {"id": 1}}}', "not a call to a model"),
        (b'{"version": 2, "request": {"body": {"messages": []}}}', "version 2 needs a newer"),
        (b'{"time": "01/02/2027", "request": {"messages": []}}', "'01/02/2027' is neither"),
        (b'{"request": {"body": {"messages": ' + b"[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_bad_line_costs_only_itself(garbage, reason, place, lines, log, load, result, clean):
    rows = dumped(lines).split(b"\n")
    log.write_bytes(b"\n".join([*rows[:place], garbage, *rows[place:]]))
    assert result(log, skipped=1) == clean
    (skipped,) = load(log).skipped
    assert (skipped.line, reason in skipped.reason) == (place + 1, True), skipped


@pytest.mark.parametrize("saving", ["pretty", "array", "pretty array", "in an object", "gzip in members"])
def test_a_torn_end_costs_only_the_last_record(saving, lines, log, load, clean):
    log.write_bytes(SAVINGS[saving](lines)[:-300])
    analysis = load(log)
    assert [verdict.usage for verdict in analysis.requests] == [row[1] for row in clean[:3]]
    assert analysis.skipped


def test_reading_goes_on_after_a_broken_element(lines, log, load):
    text = json.dumps(lines, indent=2)
    at = text.index('"status"', text.index('"status"') + 1)
    log.write_text(text[:at] + "oops" + text[at:])
    analysis = load(log)
    assert [verdict.exchange.line for verdict in analysis.requests] == [1, 3, 4]
    assert f"broken on line {text.count(chr(10), 0, at) + 1}" in analysis.skipped[0].reason


def test_folders_globs_and_repeats_make_one_timeline(lines, tmp_path, result, clean):
    (tmp_path / "a" / "b").mkdir(parents=True)
    jsonl(tmp_path / "a" / "b" / "early[1].jsonl", lines[:2])
    foreign.har(lines[1:], tmp_path / "a" / "late.har")
    assert result(tmp_path) == clean
    assert result(f"{tmp_path}/**/*.jsonl", f"{tmp_path}/*/*.har", tmp_path / "a") == clean
    assert result(tmp_path / "a" / "b" / "early[1].jsonl") == clean[:2]


def test_files_that_are_no_logs_are_counted_once_each(lines, tmp_path, load):
    jsonl(tmp_path / "log.jsonl", lines)
    (tmp_path / "notes.txt").write_text("a line\n" * 5000)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0" + os.urandom(5000))
    (tmp_path / "package.json").write_text('{\n  "name": "app",\n  "messages": ["hello"]\n}')
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    analysis = load(tmp_path)
    assert len(analysis.requests) == 4
    assert [(each.line, each.reason) for each in analysis.skipped] == [
        (None, "the file is empty"),
        *[(None, "not a log that cachescope reads")] * 3,
    ]


def test_names_that_lead_nowhere_are_reported(tmp_path, load):
    reasons = [each.reason for each in load(f"{tmp_path}/*.jsonl", tmp_path, tmp_path / "gone").skipped]
    assert reasons == ["no file matches", "the folder holds no files", "no such file or directory"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_standard_input(pack, lines, cachescope):
    done = cachescope("report", "--json", "-", input=pack(dumped(lines)), text=False)
    request = json.loads(done.stdout)["requests"][2]
    assert (request["source"], request["cause"]) == ("<stdin>", "volatile-value")
    assert "10:00:40" in request["divergence"]["after"]


def test_formats_may_be_mixed_in_one_stream(lines, log, result, clean):
    writers = (foreign.claude_trace, foreign.WRITERS["native"], foreign.claude_tap, foreign.homemade)
    log.write_bytes(b"".join(write([line], log).read_bytes() for write, line in zip(writers, lines, strict=True)))
    assert [row[:3] for row in result(log)] == [row[:3] for row in clean]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('{"request": {}}'.encode("utf-16"), "iconv -f UTF-16 "),
        ('{"request": {}}'.encode("utf-16-le"), "iconv -f UTF-16LE"),
        (b"2100:4:type;4:http;7:version;2:21#", "mitmdump -nr"),
        (b"PK\x03\x04\x14\0", "zip archive"),
        (b'{"resourceSpans": []}', "OpenTelemetry"),
        (b"<html><script>window.claudeData = ", "claude-trace"),
        ('{"request": {"messages": [{"role": "user", "content": "é"}]}}'.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, advice, log, cachescope):
    log.write_bytes(content)
    done = cachescope("report", log)
    assert (done.returncode, advice.lower() in done.stderr.lower()) == (2, True), done.stderr


@pytest.mark.parametrize("opening", [b'{"request": ', b'[{"request": '])
@pytest.mark.parametrize("value", [b'"' + b"a" * (3 << 20), b"[" + b"0," * 1_000_000], ids=["long", "many"])
def test_a_record_over_the_limit_is_refused(opening, value, log, load, monkeypatch):
    for module in (entries, scanner, storage):
        monkeypatch.setattr(module, "MAX_RECORD", 2 << 20)
        monkeypatch.setattr(module, "MAX_VALUES", 400_000)
    log.write_bytes(opening + value)
    assert "larger than the limit" in load(log).skipped[0].reason


@pytest.mark.parametrize(("pack", "filler"), [(gzip.compress, b" "), (gzip.compress, b","), (zstandard.compress, b" ")])
def test_a_bomb_is_refused_and_what_came_before_is_kept(pack, filler, lines, log, load, monkeypatch):
    monkeypatch.setattr(storage, "MAX_RECORD", 32 << 20)
    log.write_bytes(pack(dumped(lines) + b"\n") + pack(filler * (4 << 20) + b"\n") * 400)
    analysis = load(log)
    assert len(analysis.requests) == 4
    assert "times its size" in analysis.skipped[0].reason


@pytest.mark.parametrize("filler", [b"\n", b"x\n"])
def test_endless_filler_is_given_up(filler, lines, log, load):
    log.write_bytes(dumped(lines) + b"\n" + filler * (entries.PATIENCE * 3))
    analysis = load(log)
    assert (len(analysis.requests), "given up" in analysis.skipped[-1].reason) == (4, True)


@pytest.mark.parametrize("name", ["native", "array", "har", "zstd"])
def test_no_text_is_held(name, lines, log):
    lines[0]["request"]["body"]["messages"][0]["content"] = "word " * 20_000
    foreign.WRITERS[name](lines[:1] * 200, log)
    tracemalloc.start()
    try:
        exchanges = [record.exchange for record in sources.read([log])]
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(exchanges), held < 1e6, peak < 12e6) == (200, True, True), (held, peak)
    assert exchanges[0].headers is exchanges[-1].headers


def test_progress_is_told_about_once_a_megabyte(lines, log):
    size, calls = jsonl(log, lines * 60).stat().st_size, []
    list(sources.read([log], lambda *told: calls.append(told)))
    assert calls == sorted(calls)
    assert (calls[-1], 2 < len(calls) <= size / 2**20 + 1) == ((size, size), True)


@pytest.mark.parametrize("name", ["native", "har", "claude-tap-export", "claude-tap-sqlite"])
def test_a_log_that_has_gone_gets_a_message(name, lines, log):
    first, *_ = sources.read([foreign.WRITERS[name](lines, log)])
    log.unlink()
    with pytest.raises(LogError, match="changed or gone"):
        first.exchange.load()


def test_one_line_of_a_growing_file(lines, log):
    first, second = foreign.claude_trace(lines[:2], log).read_bytes().splitlines(keepends=True)
    record = sources.read_line(log, second, 2, len(first))
    assert isinstance(record, Record)
    assert record.exchange.load().request == record.bodies.request
    assert sources.read_line(log, second[:99], 2, 0).reason == "the JSON is cut short"
    assert "not followed" in sources.read_line(log, dumped([foreign.claude_answer("a", 0, 0, 9)]), 1, 0).reason
