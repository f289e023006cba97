import json
import os

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from cachescope.model.display import visible
from cachescope.report.diff.comparison import Comparison
from cachescope.report.diff.paint import Painter
from cachescope.report.diff.sheet import Sheet
from cachescope.report.diff.side import Side
from cachescope.report.diff.wrap import wrap
from cachescope.report.palette import PRINTED
from tests.traffic import Block, Traffic
from tests.tui.driving import clock_traffic, save


def test_two_lines_of_a_log(cachescope, tmp_path):
    save(tmp_path / "a.jsonl", clock_traffic().lines)
    result = cachescope("diff", "a.jsonl:2", "./a.jsonl:3", "--exit-code")
    lines = result.stdout.splitlines()
    row = next(number for number, line in enumerate(lines) if "+ Time: 14:12:07" in line)
    assert result.returncode == 1
    assert "The time changes in the system prompt" in lines[0]
    assert lines[row + 1] == " " * lines[row].index("12") + "^^"
    assert max(map(len, lines)) <= 80
    wide = cachescope("diff", "a.jsonl:4", "a.jsonl:5", "--exit-code", "--full", env=os.environ | {"COLUMNS": "160"})
    assert wide.returncode == 0
    assert any(line.count("Time: 14:13:07") == 2 for line in wide.stdout.splitlines())


def test_two_plain_bodies_and_what_changed_inside_a_tool(cachescope, tmp_path):
    body = clock_traffic().lines[0]["request"]["body"]
    (tmp_path / "a.json").write_text(json.dumps(body, indent=2))
    schema = body["tools"][1]["input_schema"]
    schema["properties"] = {"reason": {"type": "integer"}, "order": {"type": "string"}}
    (tmp_path / "b.json").write_text(json.dumps(body))
    printed = cachescope("diff", "a.json", "b.json").stdout
    assert "input_schema.properties: keys reordered, order, reason → reason, order" in printed
    assert 'input_schema.properties.reason.type: "string" → "integer"' in printed


def test_a_request_that_is_not_there(cachescope, tmp_path):
    log = save(tmp_path / "a.jsonl", clock_traffic().lines)
    log.write_text(log.read_text() + "{torn\n")
    for name, words in [
        ("a.jsonl", "holds 6 requests"),
        ("a.jsonl:7", "a.jsonl:7: "),
        ("a.jsonl:9", "a.jsonl:9: no request"),
        ("b:1", "b: "),
    ]:
        result = cachescope("diff", "a.jsonl:1", name)
        assert (result.returncode, result.stdout) == (2, "")
        assert words in result.stderr


@given(st.text("ab ,\n\t\x1b漢😀\xa0\u0301"), st.integers(8, 30))
def test_wrapping_loses_nothing_and_fits(text, width):
    rows = [text[row.start : row.stop] for row in wrap(text, range(len(text)), width)]
    assert "".join(rows) == text
    assert all(cell_len(visible(row.removesuffix("\n"), blanks=True)) <= width for row in rows)


HISTORY = st.lists(
    st.sampled_from(["a", "b", "b\n", "line\n" * 30, "line\n" * 29 + "end", "x " * 900]), min_size=1, max_size=14
)


@given(HISTORY, HISTORY, st.booleans())
def test_any_two_prompts_lay_out_whole_and_every_difference_can_be_reached(old, new, split):
    traffic = Traffic()
    agent = traffic.agent(system="Be brief.")
    for texts in (old, new):
        agent.history = [Block("user", text) for text in texts]
        traffic.send(agent)
    comparison = Comparison(*map(Side.read, traffic.analyze().requests))
    assert (comparison.first is None) == (new[: len(old)] == old)
    sheet = Sheet(comparison, 121, split=split)
    for mark in comparison.differences:
        index = sheet.reveal(mark)
        row = sheet.rows[index]
        assert (row.pair, row.kind, index) == (mark.pair, "text", sheet.find(mark))
    assert {Painter(sheet, PRINTED).line(row).cell_len for row in sheet.rows} == {121}
    whole = Sheet(comparison, 121, split=split, unfolded=True)
    for side, source in enumerate(comparison.sides):
        spans = [(comparison.pairs[row.pair], row.cells[side]) for row in whole.rows if row.kind == "text"]
        shown = "".join(comparison.texts(pair)[side][span.start : span.stop] for pair, span in spans if span)
        assert shown == "".join(part.text for part in source.parts)
