import json
import os

import pytest

from cachescope import LogError, analyze
from cachescope.diagnosis.causes import KINDS
from cachescope.engine.config import Config
from cachescope.plan.budget import Budget, check, load_budget
from cachescope.plan.comparison import compare
from cachescope.plan.estimate import Traffic as Calls
from cachescope.plan.estimate import estimate
from tests.plan import apps
from tests.traffic import Traffic, analyze_lines


@pytest.fixture
def log(tmp_path):
    def write(lines, name="log.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return name

    return write


def unanswered(traffic):
    return [line | {"response": None} for line in traffic.lines]


def test_plan_prints_the_policy_and_code_that_runs(cachescope, log):
    done = cachescope("plan", log(apps.rare_visitors().lines), env=os.environ | {"COLUMNS": "72"})
    assert "1h on the last system block, 5m on the newest message" in done.stdout
    assert "the real bill was" in done.stdout
    names = {}
    exec(done.stdout[done.stdout.index("import copy") : done.stdout.index("\nNotes")], names)
    marked = names["with_markers"]({"system": "s", "messages": [{"role": "user", "content": "q"}]})
    assert marked["system"][0]["cache_control"]["ttl"] == "1h"


def test_plan_as_json(cachescope, log):
    plan = json.loads(cachescope("plan", "--json", log(apps.clocked().lines)).stdout)
    assert [each["cause"] for each in plan["mend"]] == ["volatile-value"]
    assert plan["models"][0]["best"]["markers"] == []
    assert plan["saving_usd"] == pytest.approx(plan["cost_usd"] - plan["planned_cost_usd"])
    assert plan["monthly_saving_usd"] is None


def test_plan_by_a_tag_shows_its_value_as_text(cachescope, log):
    lines = [line | {"tags": {"app": "[/b]\x1b[2J"}} for line in apps.questions().lines]
    lines += [line | {"tags": {"app": "chat"}} for line in apps.unmarked_chat("bedrock").lines]
    done = cachescope("plan", "--by", "app", log(lines))
    assert "app=[/b]␛[2J" in done.stdout
    assert "app=chat" in done.stdout


def test_estimate_gives_the_known_values(cachescope):
    arguments = ["--prefix", "10k", "--calls-per-day", "2,000", "--hit-rate", "75%", "--model", "claude-sonnet-4-6"]
    short, long = json.loads(cachescope("estimate", *arguments, "--json").stdout)["estimates"]
    assert (short["gross_saving_usd"], short["net_saving_usd"]) == (1215, 1102.5)
    assert (short["break_even_reads"], long["break_even_reads"]) == (1, 2)
    printed = cachescope("estimate", *arguments).stdout
    assert all(part in printed for part in ("$1,215.00", "$1,102.50", "on the first read", "on the second read"))


def test_estimate_follows_the_gap_the_minimum_and_the_provider():
    models = ["claude-sonnet-4-6", "claude-haiku-4-5", "gpt-4o"]
    short, long, small, _, implicit = estimate(Calls(3000, 40, gap=720), models, ["direct"], Config())
    assert (short.hit_rate, long.hit_rate) == (0, 39 / 40)
    assert short.net_saving_usd < 0 < long.net_saving_usd
    assert (small.net_saving_usd, small.break_even_reads) == (0, None)
    assert (implicit.premium_usd, implicit.break_even_reads) == (0, 0)
    direct, _, regional, _ = estimate(Calls(3000, 288), models[:1], ["direct", "bedrock"], Config())
    assert direct.hit_rate == pytest.approx(0.632, abs=0.001)
    assert regional.route.provider == "bedrock"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--gap", "1h", "--hit-rate", "0.5"], "not both"),
        (["--calls-per-day", "100", "--gap", "1h"], "do not fit"),
        (["--calls-per-day", "100", "--hit-rate", "75"], "0.75 or 75%"),
        (["--calls-per-day", "nan"], "positive number"),
        (["--calls-per-day", "100", "--model", "nameless"], "No price is known for nameless"),
    ],
)
def test_estimate_refuses_what_makes_no_sense(cachescope, arguments, complaint):
    done = cachescope("estimate", "--prefix", "5000", "--model", "gpt-4o", *arguments)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_check_fails_on_a_defect_with_no_responses_and_prints_the_text(cachescope, log):
    done = cachescope("check", log(unanswered(apps.clocked())))
    assert done.returncode == 1
    assert "The time is 14:" in done.stdout
    for options in (["--no-text"], ["--no-text", "--json"]):
        quiet = cachescope("check", "log.jsonl", *options)
        assert quiet.returncode == 1
        assert "14:21:00" not in quiet.stdout


def test_check_reads_pyproject_and_options_override_it(cachescope, log, tmp_path):
    name = log(apps.slow_chat().lines)
    assert cachescope("check", name).returncode == 0
    (tmp_path / "pyproject.toml").write_text("[tool.cachescope.check]\nstrict = true\n")
    assert cachescope("check", name).returncode == 1
    assert cachescope("check", name, "--no-strict").returncode == 0
    assert cachescope("check", name, "--ignore", "expired").returncode == 0


@pytest.mark.parametrize("line", ["min-hit-rate = 80", "ignore = ['clock']", "strickt = true", "strict = "])
def test_a_bad_budget_names_its_file(tmp_path, line):
    (tmp_path / "pyproject.toml").write_text(f"[tool.cachescope.check]\n{line}\n")
    with pytest.raises(LogError, match=r"pyproject\.toml"):
        load_budget(tmp_path / "deeper")


def test_check_never_passes_with_no_requests(cachescope, log):
    assert cachescope("check", log([])).returncode == 2
    assert cachescope("check", log(apps.chat().lines), "--model", "other").returncode == 2
    traffic = Traffic()
    traffic.ask(traffic.agent(), status=529)
    with pytest.raises(LogError, match="every one failed"):
        check(traffic.analyze(), Budget())


@pytest.mark.parametrize("answered", [True, False])
def test_limits_on_waste_and_hit_rate(answered):
    clocked, healthy = (analyze_lines(t.lines if answered else unanswered(t)) for t in (apps.clocked(), apps.chat()))
    assert check(clocked, Budget(max_waste=1)).passed
    assert not check(clocked, Budget(max_waste=0.01)).passed
    assert not check(clocked, Budget(min_hit_rate=0)).passed
    assert check(healthy, Budget(min_hit_rate=0.7)).passed
    assert not check(healthy, Budget(min_hit_rate=0.95)).passed


def test_waste_with_no_price_does_not_pass():
    assert not check(apps.clocked("vllm").analyze(), Budget(max_waste=100)).passed


def test_the_providers_misses_never_fail_a_check():
    traffic = Traffic("gpt-4o")
    agent = traffic.agent()
    for _ in range(10):
        traffic.ask(agent, miss=True)
    analysis = traffic.analyze()
    assert analysis.totals.hit_rate == 0
    assert check(analysis, Budget(strict=True, min_hit_rate=0.7, max_waste=0)).passed


@pytest.mark.parametrize("answered", [True, False])
def test_check_fails_each_labelled_defect_and_passes_the_rest(shared, answered):
    outcomes = set()
    for case in shared.glob("cases/*.jsonl"):
        labels = json.loads(case.with_suffix(".expected.json").read_text())
        kinds = [{KINDS.get(cause) for cause in label.get("causes", [None])} for label in labels]
        if any("defect" in accepted and len(accepted) > 1 for accepted in kinds):
            continue  # the labels accept either answer
        lines = [json.loads(line) | {"response": None} for line in case.read_text().splitlines()]
        analysis = analyze([case], config=Config()) if answered else analyze_lines(lines)
        passed = check(analysis, Budget()).passed
        assert passed == ({"defect"} not in kinds), case.name
        outcomes.add(passed)
    assert outcomes == {True, False}


def test_compare_shows_what_went_and_what_came(cachescope, log):
    before, after = log(apps.clocked().lines, "before.jsonl"), log(apps.reminded().lines, "after.jsonl")
    found = json.loads(cachescope("compare", before, after, "--json").stdout)
    assert {each["cause"]: each["status"] for each in found["findings"]} == {
        "volatile-value": "gone",
        "misplaced-breakpoint": "new",
    }
    assert found["before"]["hit_rate"] == 0 < found["after"]["hit_rate"]
    assert found["after"]["cost_per_request_usd"] == pytest.approx(apps.reminded().analyze().totals.cost_usd / 8)
    printed = cachescope("compare", before, after).stdout
    assert all(part in printed for part in ("Hit rate", "Cost per request", "Gone", "New"))


def test_compare_keeps_unknown_prices_unknown():
    both = compare(apps.clocked("vllm").analyze(), apps.clocked("vllm").analyze())
    assert both.after.scores.cost_per_request is None
    assert both.after.avoidable_per_request is None
    assert [change.status for change in both.changes] == ["remains"]
