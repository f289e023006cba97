import pytest

from cachescope.engine.selection import Selection
from tests.traffic import Traffic, exchange
from tests.tui.driving import SMALL, WIDE, clock_traffic, edited, opened, save


@pytest.fixture
def log(tmp_path):
    return save(tmp_path / "agent.jsonl", clock_traffic().lines)


@pytest.mark.parametrize("size", [WIDE, SMALL])
async def test_the_answer_needs_no_key(log, size):
    async with opened(log, size=size) as screen:
        for words in ("agent.jsonl", "avoidable", "The time changes in the system prompt", "Fix", "if hit|with a hit"):
            assert any(each in screen.text for each in words.split("|"))
        assert screen.styled("first_token") == ["12", "13"]
        old, new = screen.where("14:12:07"), screen.where("14:13:07")
        same_row = [line for line in screen.lines if line.count("Time: 14:") == 2]
        assert bool(same_row) == (size == WIDE), (old, new)
        assert screen.lines[-1].rstrip().endswith("? help  q quit")


async def test_the_cost_panel_and_breakpoints_agree_with_the_verdict(log):
    async with opened(log) as screen:
        verdict = screen.app.main.selected
        assert f"{verdict.usage.cache_write:,} × $3.75/M" in screen.text
        assert f"${verdict.cost_usd - verdict.wasted_usd:.4f}" in screen.text
        await screen.press("tab", "G")
        assert f"breakpoint 2 · 5m · {verdict.usage.cache_write:,} · missed" in screen.text


async def test_a_miss_with_no_change_of_text_shows_its_evidence(log):
    async with opened(log, size=SMALL) as screen:
        await screen.press("down")
        assert "Idle for longer than 5 min ─" in screen.text
        assert "12 min, 6.7 min too late" in screen.text
        assert not screen.styled("first_token")


async def test_moving_between_misses_and_baselines(log):
    async with opened(log) as screen:
        seen = []
        for key in ("m", "m", "M", "b", "[", "g", "]"):
            await screen.press(key)
            seen.append(screen.app.main.compare.shown.right.number)
        assert seen == [6, 2, 6, 5, 4, 1, 2]
        await screen.press("g", "b")
        assert "No earlier request shares" in screen.text


async def test_filter_sort_and_scope(log):
    async with opened(log) as screen:
        requests = screen.app.main.lists.requests

        def listed():
            return [verdict.number for verdict in requests.items]

        await screen.press("enter")
        assert listed() == [2, 3, 4]
        await screen.press("escape", "f", *"miss -idle", "enter")
        assert listed() == [2, 3, 4]
        assert "3 shown" in screen.text
        await screen.press("escape", "f", *"cause=exp*", "enter")
        assert listed() == [6]
        assert "#6 " in screen.text
        await screen.press("escape", "s")
        assert listed()[:4] == [6, 4, 3, 2]
        await screen.press("S")
        assert listed()[-1] == 6
        await screen.press("f", *"zzz", "enter")
        assert "No request matches" in screen.text


async def test_any_two_requests_can_be_compared(log):
    async with opened(log) as screen:
        await screen.press("2", "g", "x", "G")
        assert "#6 compared with #1" in screen.text
        assert "#1 pinned" in screen.text
        assert screen.styled("first_token") == ["10", "13"]
        await screen.press("escape")
        assert "#5 baseline" in screen.text


async def test_later_differences_search_and_folds(tmp_path):
    filler = "\n".join(f"Rule {number} holds." for number in range(200))
    log = save(tmp_path / "a.jsonl", edited(f"alpha\n{filler}\nomega", f"beta\n{filler}\nsigma").lines)
    async with opened(log, size=SMALL) as screen:
        assert "beta" in screen.text
        await screen.press("n")
        assert "sigma" in screen.text
        await screen.press("N")
        assert "beta" in screen.text
        assert "Rule 117" not in screen.text
        await screen.press("/", *"rule 117", "enter")
        assert screen.styled("match") == ["Rule 117"]
        assert "match 1 of 1" in screen.text
        await screen.press("escape", "tab", "enter")
        assert "Rule 117" not in screen.text
        await screen.press("z", "g")
        assert '{"name":"look_up"' in screen.text
        await screen.press("t")
        assert "name" in screen.styled("token")


async def test_the_mouse(log):
    async with opened(log) as screen:
        await screen.click("Idle for longer")
        assert screen.app.main.selected.number == 6
        await screen.click("▸ tools")
        assert "tool look_up" in screen.text
        await screen.click("Requests 6")
        await screen.click("14:00:40")
        assert screen.app.main.selected.number == 2
        await screen.click("wasted")
        assert "by wasted" in screen.text
        chart = screen.app.main.header.chart
        await screen.pilot.click(chart, offset=(chart.size.width - 1, 0))
        await screen.settle()
        assert screen.app.main.selected.number == 6
        await screen.click("? help")
        assert "The first divergent token" in screen.text


async def test_raw_views_copy_and_no_secret(tmp_path):
    traffic = clock_traffic()
    for line in traffic.lines:
        line["request"]["headers"]["x-api-key"] = "sk-planted"
        line["response"]["body"]["content"] = [{"type": "text", "text": "It ships on Friday."}]
    async with opened(save(tmp_path / "a.jsonl", traffic.lines)) as screen:
        await screen.press("y")
        assert screen.app.clipboard.startswith("The time changes in the system prompt\nWhy: ")
        await screen.press("tab", "y")
        assert screen.app.clipboard == traffic.lines[3]["request"]["body"]["system"][0]["text"]
        await screen.press("v")
        assert '"model": "claude-sonnet-4-6"' in screen.text
        await screen.press("right")
        assert "It ships on Friday." in screen.text
        await screen.press("4", "G")
        assert '"x-api-key": "redacted:' in screen.text
        assert "sk-planted" not in screen.text
        await screen.press("escape")
        assert "Findings" in screen.text


async def test_theme_palette_and_quit(log):
    async with opened(log) as screen:
        await screen.press("d")
        assert not screen.app.current_theme.dark
        assert screen.styled("first_token") == ["12", "13"]
        await screen.press("ctrl+p", *"go to the baseline")
        await screen.until(lambda: "Go to the baseline" in screen.text and "Next miss" not in screen.text)
        await screen.press("enter")
        await screen.until(lambda: screen.app.main.selected.number == 3)
        screen.app.simulate_key("q")
        await screen.until(lambda: screen.app.return_code == 0)


async def test_totals_notes_and_filters(tmp_path):
    traffic = clock_traffic()
    for number, line in enumerate(traffic.lines):
        line |= {"tags": {"team": "red" if number < 2 else "blue"}, "simulated": True}
    log = save(tmp_path / "a.jsonl", traffic.lines)
    log.write_text(log.read_text() + "not json\n")
    async with opened(log, by="team", selection=Selection(where=(("team", "*"),))) as screen:
        assert "simulated · filtered · 1 skipped" in screen.text
        assert "by team" in screen.text
        await screen.press("enter")
        assert "4 shown" in screen.text
        await screen.press("3", "s")
        assert "by conversation" in screen.text
        await screen.press("4")
        assert "a.jsonl:7" in screen.text


async def test_second_fault_caller_and_providers_reason(tmp_path):
    traffic = Traffic()
    agent = traffic.agent()
    traffic.ask(agent)
    agent.tools.reverse()
    agent.system += "\n"
    traffic.ask(agent)
    traffic.lines[1]["caller"] = "app/reply.py:12"
    traffic.lines[1]["response"]["body"]["diagnostics"] = {"cache_miss_reason": {"type": "tools_changed"}}
    async with opened(save(tmp_path / "a.jsonl", traffic.lines)) as screen:
        for words in ("would still miss", "app/reply.py:12", "own reason: tools_changed", "moved up 3"):
            assert words in screen.text
        await screen.press("down")
        assert "Hidden behind another fault" in screen.text
        assert any("↵" in text for text in screen.styled("changed"))


async def test_a_healthy_log_says_so(tmp_path):
    traffic = Traffic()
    agent = traffic.agent()
    for _ in range(3):
        traffic.ask(agent)
    async with opened(save(tmp_path / "a.jsonl", traffic.lines), size=SMALL) as screen:
        assert "✓ No findings" in screen.text
        assert "Nothing was lost" in screen.text


async def test_bare_requests_are_predicted_and_linted(tmp_path):
    lines = [line | {"response": None} for line in clock_traffic(2).lines[:2]]
    lone = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    body = {"model": "claude-haiku-4-5", "system": [lone], "messages": [{"role": "user", "content": "Hi"}]}
    lines.append(exchange("https://api.anthropic.com/v1/messages", body, at=900))
    async with opened(save(tmp_path / "a.jsonl", lines)) as screen:
        assert "predicted waste" in screen.text
        assert "lost ~" in screen.text
        await screen.press("G")
        assert "no loss seen" in screen.text
        assert "too short" in screen.text


async def test_a_usage_only_log_shows_what_is_known(tmp_path):
    def row(number, minute, read, written):
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        message = {"id": f"msg_{number:020}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
        return {
            "type": "assistant",
            "sessionId": "s",
            "uuid": f"u{number}",
            "parentUuid": f"u{number - 1}" if number else None,
            "timestamp": f"2026-12-16T14:{minute:02}:00Z",
            "message": message | {"content": [], "usage": usage | {"output_tokens": 5}},
        }

    log = save(tmp_path / "s.jsonl", [row(0, 0, 0, 9000), row(1, 1, 9000, 100), row(2, 30, 0, 9200)])
    for size in (WIDE, SMALL):
        async with opened(log, size=size) as screen:
            for words in (
                "Idle for longer than 5 min",
                "inferred",
                "24 min too late",
                "cachescope run",
                "9,203 tokens",
            ):
                assert words in screen.text
            await screen.press("r")
            assert "no request body" in screen.text
