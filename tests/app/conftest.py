import os
import sys

import pytest

from benches.browser import CHROMIUM, NAMES, Visitor, chromium, serving

# Meant for some other app. Ours must not take its address or its statistics from here.
CONFIG = '[server]\naddress = "127.0.0.2"\n[browser]\ngatherUsageStats = true\n'


@pytest.fixture(scope="module", autouse=True)
def main_module():
    """Streamlit leaves its script as `__main__`, which each process spawned later would run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """The server's working folder, and its place for temporary files."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "temporary").mkdir()
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text(CONFIG)
    return folder


@pytest.fixture(scope="package")
def server(home):
    with serving(home, {**os.environ, "TMPDIR": str(home / "temporary")}) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(f"no browser on PATH: install one of {', '.join(NAMES)}")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, server):
    """Opens the app for a new visitor. No page may crash, or ask for anything from elsewhere."""
    visitors = []

    def visit():
        visitors.append(Visitor(browser, server.url))
        return visitors[-1]

    yield visit
    own = (f"{server.url}/", f"{server.url.replace('http', 'ws')}/", f"blob:{server.url}/", "data:")
    for visitor in visitors:
        crashes = visitor.page.locator(".crash, [data-testid=stException]").count()
        visitor.page.close()
        assert crashes == 0
        assert visitor.requests
        assert [url for url in visitor.requests if not url.startswith(own)] == []
        assert visitor.blocked == []
