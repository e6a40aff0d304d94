import gc

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from benches.tables import DATA
from pnn_fast._pnn_fast import simd_levels

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_data: needs the real tables (see benches/tables.py)")


def pytest_collection_finish():
    gc.freeze()  # Each collection of garbage would walk all the imported modules and all the tests.


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.is_dir():
        pytest.skip("the real tables are absent: set PNN_FAST_DATA to their folder")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=simd_levels())
def simd_level(request, monkeypatch):
    """Runs a test on each instruction set that this machine has."""
    monkeypatch.setenv("PNN_FAST_SIMD", request.param)
