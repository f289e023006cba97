"""The `prompt_cache` fixture. pytest loads this module in every run, so it imports the rest only when it is used."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cachescope.testing.prompt_cache import PromptCache

_IN_USE = pytest.StashKey["PromptCache"]()


@pytest.fixture
def prompt_cache(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator["PromptCache"]:
    """Points the test's SDK clients at cachescope's sandbox, and fails the test if their prefix is unstable."""
    from cachescope.capture.routes import routes, sandbox_variables
    from cachescope.testing.prompt_cache import PromptCache

    with PromptCache.serve(request.config.rootpath) as cache:
        proxied = routes([cache.url], os.environ, port=0).variables(cache.url, os.environ)
        for name, value in (proxied | sandbox_variables(cache.url)).items():
            monkeypatch.setenv(name, value)
        request.node.stash[_IN_USE] = cache
        yield cache
        del request.node.stash[_IN_USE]


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs once the test's own body has passed, so that an unstable prefix is a failure and not a teardown error."""
    cache = item.stash.get(_IN_USE, None)
    if cache and not cache.examined and (problem := cache.instability()):
        pytest.fail(problem, pytrace=False)
