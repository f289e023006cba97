import pytest

from tests.replay.benches import serving_upstream


@pytest.fixture
def upstream(monkeypatch):
    monkeypatch.setattr("cachescope.replay.live._SETTLE", {})  # its entries are readable at once
    with serving_upstream() as server:
        yield server
