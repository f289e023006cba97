import pytest

from tests.replay.benches import serving_upstream


@pytest.fixture
def upstream():
    with serving_upstream() as server:
        yield server
