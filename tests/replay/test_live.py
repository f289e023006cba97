"""Live trials, through the real SDKs, to servers on loopback."""

import json
import os
import threading
import time

import pytest

from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze
from cachescope.replay import edits
from cachescope.replay.bench import Bench
from cachescope.replay.destination import Target
from cachescope.replay.draft import ReplayError
from cachescope.replay.live import send
from cachescope.replay.order import make_order
from cachescope.sandbox.server import serving
from tests.replay.benches import bench_of, clock_traffic, serving_upstream, write_log
from tests.traffic import PROVIDERS, Traffic, exchange

KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "x-api-key", "https://api.anthropic.com/v1/messages"),
    "gpt-5.6": ("OPENAI_API_KEY", "authorization", "https://api.openai.com/v1/responses"),
    "gpt-4o": ("OPENAI_API_KEY", "authorization", "https://api.openai.com/v1/chat/completions"),
    "deepseek": ("DEEPSEEK_API_KEY", "authorization", "https://api.deepseek.com/chat/completions"),
    "gemini": (
        "GEMINI_API_KEY",
        "x-goog-api-key",
        "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash:generateContent",
    ),
}


@pytest.fixture
def keys(monkeypatch):
    for variable, *_ in KEYS.values():
        monkeypatch.setenv(variable, f"dummy-{variable}")


def go(bench, url, *, repeats=1, stop=None, **target):
    send(bench, make_order(bench, [bench.draft], Target(url, **target), repeats), stop=stop)
    return bench.trials[-1]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_miss_then_the_hit_and_no_run_warms_another(provider, upstream):
    bench = bench_of(clock_traffic(provider).lines)
    missed = go(bench, upstream.url)
    bench.fix()
    fixed = go(bench, upstream.url, repeats=2)
    assert [(trial.result, trial.hits, trial.standing) for trial in (missed, fixed)] == [
        ("miss", 0, "confirmed"),
        ("hit", 2, "confirmed"),
    ]
    assert [run.baseline.usage.cache_read for run in (*missed.runs, *fixed.runs)] == [0, 0, 0]
    assert len(upstream.received) == 6


def test_the_sandbox_server_confirms_nothing():
    with serving() as url:
        assert go(bench_of(clock_traffic().lines), url).standing == "predicted"


def test_the_body_goes_as_logged_with_its_betas_and_the_least_output(upstream):
    extra = {"zeta": {"b": 1, "a": [None, 1.5]}, "thinking": {"type": "enabled", "budget_tokens": 2000}, "stream": True}
    lines = clock_traffic(extra=extra | {"max_tokens": 9000}).lines
    for line in lines:
        line["request"]["headers"] |= {"anthropic-beta": "one,two", "cookie": "private", "x-api-key": "from-the-log"}
    assert go(bench_of(lines), upstream.url).request.usage.cache_write
    logged, sent, headers = lines[1]["request"]["body"], upstream.bodies[1], upstream.received[1][1]
    nonce, description = sent["tools"][0]["description"].split("\n", 1)
    assert upstream.bodies[0]["tools"][0]["description"].startswith(nonce)
    sent["tools"][0]["description"] = description
    assert json.dumps(sent) == json.dumps(logged | {"max_tokens": 2001})
    assert headers["anthropic-beta"] == "one,two" and not {"cookie", "x-api-key", "authorization"} & headers.keys()


def test_a_cache_key_isolates_where_there_is_one(upstream):
    lines = clock_traffic("gpt-4o", extra={"stream": True, "n": 5}).lines
    assert go(bench_of(lines), upstream.url).request.usage
    first, second = upstream.bodies
    assert first["prompt_cache_key"] == second["prompt_cache_key"] and "n" not in second
    assert (second["tools"], second["max_completion_tokens"]) == (lines[1]["request"]["body"]["tools"], 16)


@pytest.mark.parametrize("provider", KEYS)
def test_each_server_gets_its_own_key_and_no_other(provider, upstream, keys, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy-token")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-gateway-key: dummy-gateway")
    bench, (variable, header, _) = bench_of(clock_traffic(provider).lines), KEYS[provider]
    go(bench, upstream.url)
    secrets = {name: value for name, value in upstream.received[0][1].items() if "dummy" in value or "unused" in value}
    assert list(secrets) == [header] and secrets[header].endswith(f"dummy-{variable}")
    assert b"dummy" not in bench.log()


@pytest.mark.parametrize("provider", KEYS)
def test_the_confirmation_names_the_providers_own_host(provider, keys, monkeypatch):
    bench, (variable, _, url) = bench_of(clock_traffic(provider).lines), KEYS[provider]
    terms = dict(make_order(bench, [bench.draft], Target()).terms())
    assert (terms["To"], terms["Key"]) == (url, variable) and terms["Cost"].startswith("about $0.")
    monkeypatch.delenv(variable)
    with pytest.raises(ReplayError, match=f"Set {variable}"):
        make_order(bench, [bench.draft], Target())


@pytest.mark.parametrize(
    "url",
    [
        "https://api.anthropic.com.example.com/v1/messages",
        "https://api.anthropic.com@example.com/v1/messages",
        "https://api.anthropic.com:8443/v1/messages",
        "https://team.services.ai.azure.com/anthropic/v1/messages",
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-4-6/invoke",
    ],
)
def test_a_prompt_from_elsewhere_needs_a_base_url(url, keys):
    lines = clock_traffic().lines
    for line in lines:
        line["request"]["url"] = url
    bench = bench_of(lines)
    with pytest.raises(ReplayError, match="--base-url"):
        make_order(bench, [bench.draft], Target())


@pytest.mark.parametrize("url", ["localhost:80", "ftp://localhost", "http://me:pw@localhost", "http://localhost:x"])
def test_a_bad_base_url_is_refused(url):
    bench = bench_of(clock_traffic().lines)
    with pytest.raises(ReplayError, match="should look like"):
        make_order(bench, [bench.draft], Target(url))


def test_tools_that_would_really_run_are_named(upstream):
    lines = clock_traffic(extra={"mcp_servers": [{"name": "crm", "url": "https://crm.example.com/mcp?k=1"}]}).lines
    lines[1]["request"]["body"]["tools"] += [
        {"type": "web_search_20250305", "name": "s"},
        {"type": "bash_1", "name": "b"},
    ]
    bench = bench_of(lines)
    named = dict(make_order(bench, [bench.draft], Target(upstream.url)).terms())["Tools"]
    assert named.endswith(": the MCP server crm at https://crm.example.com/mcp, web_search_20250305")


@pytest.mark.parametrize("provider", ["anthropic", "gpt-4o"])
@pytest.mark.parametrize(("status", "advice"), [(401, "Check [A-Z]+_API_KEY"), (429, "rate limit"), (500, "500: Bad")])
def test_a_refusal_is_explained_and_not_retried(provider, status, advice, upstream, keys):
    upstream.answer = lambda *_: (status, {}, json.dumps({"error": {"message": f"Bad dummy-{KEYS[provider][0]}"}}))
    bench = bench_of(clock_traffic(provider).lines)
    bench.fix()
    with pytest.raises(ReplayError, match=advice) as caught:
        go(bench, upstream.url)
    assert len(upstream.received) == 1 and bench.draft.steps
    assert "dummy" not in str(caught.value) and b"dummy" not in bench.log()


@pytest.mark.parametrize("provider", ["anthropic", "gpt-4o"])
def test_a_redirect_is_not_followed(provider, upstream, keys):
    with serving_upstream() as elsewhere:
        upstream.answer = lambda path, *_: (307, {"location": elsewhere.url + path}, "")
        with pytest.raises(ReplayError, match="Redirects are not followed"):
            go(bench_of(clock_traffic(provider).lines), upstream.url)
    assert not elsewhere.received


def test_a_time_out_a_cancel_and_a_dropped_connection(upstream):
    bench, stop = bench_of(clock_traffic().lines), threading.Event()
    upstream.answer = lambda *_: None
    with pytest.raises(ReplayError, match=r"connection to [\d.:]+ failed"):
        go(bench, upstream.url)
    upstream.answer = upstream.hang
    with pytest.raises(ReplayError, match="did not answer within 50 ms"):
        go(bench, upstream.url, timeout=0.05)
    upstream.answer = lambda *_: stop.set() or upstream.hang()
    with pytest.raises(ReplayError, match="Cancelled"):
        go(bench, upstream.url, stop=stop)
    assert not bench.trials


def test_an_error_inside_a_stream_stops_the_repeats(upstream):
    upstream.answer = lambda *_: (
        200,
        {},
        'event: error\ndata: {"type": "error", "error": {"message": "Overloaded"}}\n\n',
    )
    with pytest.raises(ReplayError, match="broke off its answer: Overloaded"):
        go(bench_of(clock_traffic().lines), upstream.url, repeats=3)
    assert len(upstream.received) == 2


def test_the_sdks_own_variable_moves_the_host_and_is_named(upstream, keys, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
    bench = bench_of(clock_traffic().lines)
    terms = dict(make_order(bench, [bench.draft], Target()).terms())
    assert terms["To"] == f"{upstream.url}/v1/messages (from ANTHROPIC_BASE_URL)"


def test_a_server_with_no_cache_counts_confirms_nothing(upstream):
    upstream.answer = lambda *_: (200, {}, json.dumps({"choices": [], "usage": {"prompt_tokens": 4000}}))
    trial = go(bench_of(clock_traffic("vllm").lines), upstream.url)
    assert (trial.result, trial.standing) == ("unknown", "unconfirmed")


def test_concurrent_calls_really_overlap(upstream):
    bench, both, answer = bench_of(clock_traffic().lines), threading.Barrier(2), upstream.answer
    bench.apply(edits.set_gap(bench.draft, 0))
    upstream.answer = lambda *request: (both.wait(30), answer(*request))[1]
    assert go(bench, upstream.url).request.usage


def test_a_gap_is_really_waited(upstream):
    bench = bench_of(clock_traffic().lines)
    bench.apply(edits.set_gap(bench.draft, 0.3))
    started = time.monotonic()
    go(bench, upstream.url)
    assert time.monotonic() - started >= 0.3 and len(upstream.received) == 2


def test_runs_stop_when_the_bill_outgrows_the_estimate(upstream):
    upstream.answer = lambda *_: (200, {}, json.dumps({"type": "message", "usage": {"input_tokens": 150_000}}))
    bench = bench_of(clock_traffic().lines)
    with pytest.raises(ReplayError, match="another run could go over"):
        go(bench, upstream.url, repeats=5, max_cost=0.5)
    assert len(upstream.received) == 2 == 2 * len(bench.trials[0].runs)


@pytest.mark.skipif("LLAMA_SERVER_URL" not in os.environ, reason="needs llama-server: see .ci/llama")
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/messages"])
def test_llama_server_shows_the_miss_and_then_the_hit(path, cachescope, tmp_path):
    url, traffic = os.environ["LLAMA_SERVER_URL"], Traffic()
    manual, history, lines = traffic.text(500), [], []
    for minute in (10, 11):
        system = f"Current time: 14:{minute}:00\n{manual}"
        history += [{"role": "user", "content": traffic.text(50)}]
        body = {"messages": [{"role": "system", "content": system}, *history]}
        body = body if "chat" in path else {"system": system, "messages": history[:], "max_tokens": 9}
        lines.append(exchange(url + path, {"model": "tiny"} | body, at=minute))
        history += [{"role": "assistant", "content": "ok"}]
    log, saved = write_log(tmp_path, lines), tmp_path / "trials.jsonl"
    live = ("--live", "--base-url", url, "--yes", "--max-cost", 0, "--repeat", 2, "--save", saved, "--json")
    trials = json.loads(cachescope("replay", f"{log}:2", *live, check=True).stdout)["trials"]
    assert [(trial["hits"], trial["standing"]) for trial in trials] == [(0, "confirmed"), (2, "confirmed")]
    missed, hit = ([run["request"]["usage"]["cache_read"] for run in trial["runs"]] for trial in trials)
    assert max(missed) < 100 and min(hit) > len(manual)
    assert max(run["baseline"]["usage"]["cache_read"] for trial in trials for run in trial["runs"]) < 100
    assert Bench(analyze([saved], config=Config()).findings[0].example, Config()).fix()
