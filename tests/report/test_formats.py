import csv
import io
import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from cachescope.model.display import visible
from cachescope.report import data, markdown, page, sheet
from cachescope.report.outline import outline
from cachescope.report.spending import Spending
from cachescope.report.terminal import print_report
from tests.traffic import Block, Traffic

TABLE = {"table", "thead", "tbody", "tr", "th", "td"}
LIVELY = [
    *("<script>alert(1)</script>", '"><img src=x onerror=a()>', "[a](https://example.com)", "![a](b)", "<https://a.b>"),
    *("www.example.com", "a@example.com", "@name", "#12", "`", "```", "a|b", "\\|", "**b**", "_i_", "~~s~~", "&lt;"),
    *("=1+1", "+1", "-1", "@SUM(A1)", ";=1", "\t=1", "\n", "\r", " ", "\\", "`cachescope x`", "1. ", "\x1b[2J"),
]


def traffic_with(text):
    traffic = Traffic()
    agent = traffic.agent(model=f"claude-sonnet-4-6{text}")
    rules = agent.system
    for call in range(3):
        agent.system = f"{text if call else 'Hello'} {call}\n{rules}"
        traffic.ask(agent)
    for line in traffic.lines:
        line |= {"caller": text, "tags": {"team": text}}
    return traffic


def rendered(analysis, form, **options):
    if form == "json":
        return b"".join(data.report(analysis, **options)).decode()
    if form == "csv":
        return b"".join(sheet.lines(analysis, **options)).decode()
    if form == "text":
        console = Console(file=io.StringIO(), width=100)
        print_report(analysis, console=console, **options)
        return console.file.getvalue()
    report = outline(analysis, **options)
    return markdown.render(report) if form == "markdown" else page.render(report, Spending(analysis))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.text += text


lively = st.lists(st.sampled_from(LIVELY), min_size=1, max_size=4).map("".join).filter(str.strip)


@given(lively)
def test_nothing_comes_alive_in_html(text):
    found = Page(rendered(traffic_with(text).analyze(), "html", by="team"))
    assert found.tags.isdisjoint({"script", "img", "a", "link", "iframe"})
    assert found.attributes <= {"class", "style", "title", "lang", "charset", "name", "content", "http-equiv"}
    assert f"Caller{visible(text)}" in found.text


@given(lively)
def test_nothing_comes_alive_in_markdown(text):
    parser = MarkdownIt("gfm-like")
    source = rendered(traffic_with(text).analyze(), "markdown", by="team")
    found = Page(parser.render(source))
    assert found.tags <= {"h1", "h2", "h3", "p", "ul", "li", "strong", "code", "pre"} | TABLE
    assert f"Caller: {visible(text).strip()}\n" in found.text
    assert f"\n{visible(text).strip()}\n3\n" in found.text
    words = [child.content for token in parser.parse(source) for child in token.children or () if child.type == "text"]
    assert not any("@" in each or "#" in each for each in words)


@given(lively, st.sampled_from([None, "team"]), st.sampled_from(",;"))
def test_nothing_comes_alive_in_a_spreadsheet(text, by, delimiter):
    rows = list(csv.reader(io.StringIO(rendered(traffic_with(text).analyze(), "csv", by=by)), delimiter=delimiter))
    for cell in (cell for row in rows for cell in row):
        if cell.lstrip().startswith(("=", "+", "-", "@", "www.")):
            assert float(cell) < 0


def test_csv_holds_the_json_reports_rows():
    analysis = traffic_with("Now").analyze()
    requests = json.loads(rendered(analysis, "json"))["requests"]
    for row, request in zip(csv.DictReader(io.StringIO(rendered(analysis, "csv"))), requests, strict=True):
        assert int(row["usage.cache_write"]) == request["usage"]["cache_write"]
        assert (row["cause"], row["tags"]) == (request["cause"] or "", "team=Now")
        assert row["baseline.line"] == str((request["baseline"] or {"line": ""})["line"])
    (group,) = csv.DictReader(io.StringIO(rendered(analysis, "csv", by="team")))
    assert (group["team"], group["requests"]) == ("Now", "3")


def many_faults():
    traffic = Traffic()
    agent = traffic.agent()
    agent.system = f"Zebra 2026-12-16 14:00:00\n{agent.system}"
    traffic.ask(agent, "Zebra " + traffic.text(300))
    traffic.use_tool(agent)
    for change in (
        lambda: setattr(agent, "system", agent.system.replace("14:00", "14:05")),
        lambda: agent.tools[0]["parameters"].update(properties={"zebra": {"type": "string"}}),
        lambda: agent.tools[0]["parameters"]["properties"]["zebra"].update(type="number"),
        lambda: agent.tools.append(traffic.tool("zebra")),
        lambda: agent.tools.reverse(),
        lambda: agent.history.__setitem__(0, Block("user", "Zebra removed")),
        lambda: agent.extra.update(tool_choice={"type": "tool", "name": "zebra"}),
    ):
        change()
        traffic.ask(agent)
    traffic.send(agent, status=400)
    traffic.lines[-1]["response"]["body"]["error"]["message"] = "Zebra is not valid"
    traffic.ask(traffic.agent(system="Zebra 2031-01-01 09:30:00\n" + traffic.text(1400), tools=[]))
    return traffic.analyze()


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "csv"])
def test_no_text_quotes_nothing(form):
    analysis = many_faults()
    assert len(analysis.findings) >= 4
    assert analysis.warnings
    assert "zebra" in rendered(analysis, form).lower()
    quiet = rendered(analysis, form, text=False).lower()
    assert not any(quoted in quiet for quoted in ("zebra", "14:05:00", "2031", "look_up", "parcel"))
    assert "volatile-value" in quiet


def test_json_adds_up_in_every_grouping():
    report = json.loads(rendered(many_faults(), "json", by="provider"))
    assert {"schema", "totals", "findings", "warnings", "groups", "notes", "requests", "skipped"} == report.keys()
    for key in ("conversation", "model", "provider"):
        costs = [row["cost_usd"] for row in report["groups"][key]["rows"]]
        assert sum(costs) == pytest.approx(report["totals"]["cost_usd"])
        assert costs == sorted(costs, reverse=True)
    assert sum(row["lost_tokens"] for row in report["groups"]["cause"]["rows"]) == report["totals"]["lost_tokens"]
    assert [note["name"] for note in report["notes"]] == ["failed"]


@pytest.mark.parametrize("timed", [True, False])
def test_the_timeline_adds_up_to_the_bill(timed):
    traffic = Traffic()
    agent = traffic.agent()
    for gap in (20, 400, 20, 40 * 86_400):
        traffic.ask(agent, after=gap)
    for line in traffic.lines if not timed else ():
        del line["started_at"]
    analysis = traffic.analyze()
    bars = Spending(analysis).round_bars(96)[1]
    assert 1 < len(bars) < 100
    assert sum(bar.total for bar in bars) == pytest.approx(analysis.totals.cost_usd)
    assert sum(sum(bar.lost.values()) for bar in bars) == pytest.approx(sum(analysis.totals.wasted_usd.values()))


@pytest.mark.parametrize(
    ("form", "opening"), [("json", '{"schema":1'), ("markdown", "# "), ("html", "<!doctype"), ("csv", "source,line")]
)
def test_the_command_prints_each_format(cachescope, tmp_path, form, opening):
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in traffic_with("Now").lines))
    done = cachescope("report", "log.jsonl", "--format", form, "--no-text")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(opening)
    assert "Hello" not in done.stdout


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "csv"])
def test_an_empty_selection_still_makes_a_report(form):
    assert rendered(traffic_with("Now").analyze().select(lambda _: False), form, by="team")
