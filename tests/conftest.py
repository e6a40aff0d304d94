import ctypes
import gc
import sys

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

UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_data: needs the real tables (see benches/tables.py)")
    config.addinivalue_line("markers", "lists_sockets: asks which sockets a process holds")


def pytest_collection_finish():
    gc.freeze()  # Each collection of garbage would walk all the imported modules and all the tests.


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.is_dir():
        pytest.skip("the real tables are absent: set PNN_FAST_DATA to their folder")
    if item.get_closest_marker("lists_sockets") and UNDER_WINE:
        pytest.skip("Wine does not say which process holds a socket")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=simd_levels())
def simd_level(request, monkeypatch):
    """Runs a test on each instruction set that this machine has."""
    monkeypatch.setenv("PNN_FAST_SIMD", request.param)
