"""The `prompt_cache` fixture. pytest loads this module in every run, so it imports the rest only when it is used."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cachescope.testing.prompt_cache import PromptCache

_BASE_URLS = {
    "ANTHROPIC_BASE_URL": "",
    "OPENAI_BASE_URL": "/v1",
    "OPENAI_API_BASE": "/v1",
    "GOOGLE_GEMINI_BASE_URL": "",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "",
}
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
_IN_USE = pytest.StashKey["PromptCache"]()


@pytest.fixture
def prompt_cache(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator["PromptCache"]:
    """Points the test's SDK clients at cachescope's sandbox, and fails the test if their prefix is unstable."""
    from cachescope.testing.prompt_cache import PromptCache

    with PromptCache.serve(request.config.rootpath) as cache:
        for name, path in _BASE_URLS.items():
            monkeypatch.setenv(name, cache.url + path)
        for name in _KEYS:
            monkeypatch.setenv(name, "sandbox")
        for name in ("ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
            monkeypatch.delenv(name, raising=False)
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, direct)
        request.node.stash[_IN_USE] = cache
        yield cache
        del request.node.stash[_IN_USE]


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs once the test's own body has passed, so that an unstable prefix is a failure and not a teardown error."""
    cache = item.stash.get(_IN_USE, None)
    if cache and not cache.examined and (problem := cache.instability()):
        pytest.fail(problem, pytrace=False)
