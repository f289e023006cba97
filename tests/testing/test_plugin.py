"""The fixture, in a real pytest run of an app's tests, with the real SDKs."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

APP = """
import anthropic, openai, pytest

RULES = "Answer politely and check the order first. " * 200

def claude(system, turns=3, before=lambda: None):
    client, messages = anthropic.Anthropic(), []
    for turn in range(turns):
        before()
        messages.append({"role": "user", "content": f"Question number {turn}, about a parcel that is late."})
        reply = client.messages.create(
            model="claude-sonnet-4-6", max_tokens=50, system=system(turn), messages=messages,
            cache_control={"type": "ephemeral"},
        )
        messages.append({"role": "assistant", "content": reply.content[0].text})

def gpt(system):
    for turn in range(2):
        messages = [{"role": "system", "content": system(turn)}, {"role": "user", "content": f"Question {turn}"}]
        list(openai.OpenAI().chat.completions.create(model="gpt-4o", messages=messages, stream=True))

def test_stable(prompt_cache, tmp_path):
    claude(lambda turn: RULES)
    prompt_cache.assert_stable(min_hit_rate=0.6)
    prompt_cache.save(tmp_path / "calls.jsonl")
    import cachescope
    assert cachescope.analyze([tmp_path / "calls.jsonl"]).totals.usage == prompt_cache.analysis().totals.usage

def test_stable_and_short(prompt_cache):
    gpt(lambda turn: "Be brief.")
    claude(lambda turn: "Be kind.")

def test_stable_chain(prompt_cache):
    client, previous = openai.OpenAI(), openai.omit
    for turn in range(3):
        previous = client.responses.create(
            model="gpt-5.6-terra", instructions=RULES, input=f"Question {turn}", previous_response_id=previous
        ).id

def test_stable_but_ignored(prompt_cache):
    claude(lambda turn: f"It is 14:0{turn}:00. {RULES}")
    prompt_cache.assert_stable(ignore=["volatile-value"])

def test_stable_though_idle(prompt_cache):
    claude(lambda turn: RULES, before=lambda: prompt_cache.skip(600))

def test_idle_and_strict(prompt_cache):
    claude(lambda turn: RULES, before=lambda: prompt_cache.skip(600))
    prompt_cache.assert_stable(strict=True)

def test_clock(prompt_cache):
    claude(lambda turn: f"It is 14:0{turn}:00. {RULES}")

def test_clock_streamed(prompt_cache):
    gpt(lambda turn: f"It is 14:0{turn}:00. {RULES}")
    prompt_cache.assert_stable()

def test_clock_in_a_short_conversation(prompt_cache):
    claude(lambda turn: f"It is 14:0{turn}:00. Be brief.")

def test_clock_in_short_calls(prompt_cache):
    gpt(lambda turn: f"It is 14:0{turn}:00. Be brief.")

def test_no_calls(prompt_cache):
    pass

def test_own_failure(prompt_cache):
    raise ValueError("the app's own")
"""


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """What each test printed as it failed, or None if it passed."""
    folder = tmp_path_factory.mktemp("app")
    (folder / "test_app.py").write_text(APP)
    command = [sys.executable, "-m", "pytest", "-p", "cachescope.testing.plugin", "--junitxml=results.xml"]
    environment = {"HOME": str(folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    results = ElementTree.parse(folder / "results.xml")
    assert results.find(".//error") is None, done.stdout
    return {case.get("name"): case.findtext("failure") for case in results.iter("testcase")}


def test_stable_prefixes_pass(failures):
    stable = [failure for name, failure in failures.items() if name.startswith("test_stable")]
    assert stable == [None] * 5


@pytest.mark.parametrize("name", ["", "_streamed", "_in_a_short_conversation", "_in_short_calls"])
def test_a_failure_prints_the_divergent_text(failures, name):
    failure = failures[f"test_clock{name}"]
    assert "It is 14:01:00" in failure
    assert "It is 14:00:00" in failure or "It is 14:02:00" in failure


def test_strict_counts_an_expiry(failures):
    assert "Idle for longer than 5 min" in failures["test_idle_and_strict"]


def test_a_test_that_sends_nothing_fails(failures):
    assert "answered 0 calls" in failures["test_no_calls"]


def test_the_tests_own_failure_is_left_alone(failures):
    assert "the app's own" in failures["test_own_failure"]


def test_loading_the_plugin_loads_no_engine():
    code = "import sys, cachescope.testing.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"aiohttp", "msgspec", "rich", "cachescope.engine"} & set(loaded)
