"""The app in a real server and a real browser, for its benchmark and its tests."""

import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as TimedOut

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
PATIENCE_MS = 180_000
_GLANCE_MS = 5000


class Server(NamedTuple):
    url: str
    pid: int


@contextmanager
def serving(folder: Path, env: dict[str, str] | None = None) -> Iterator[Server]:
    """`pnn-fast app` on a free port, started in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "pnn_fast", "app", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            url = f"http://127.0.0.1:{port}"
            assert url in app.stdout.readline()
            yield Server(url, app.pid)
        finally:
            app.terminate()


@contextmanager
def chromium() -> Iterator[Browser]:
    """A browser that can find no host but this one."""
    expect.set_options(timeout=PATIENCE_MS)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--disable-gpu"])


class Visitor:
    """Someone with a browser profile of their own."""

    def __init__(self, browser: Browser, url: str, width: int = 1200, height: int = 1600) -> None:
        self.page: Page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests: list[str] = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda opened: self.requests.append(opened.url))
        self.blocked: list[str] = []  # What the page's own policy kept it from requesting.
        self.page.expose_function("blocked", lambda url: self.blocked.append(url))
        self.page.add_init_script(
            "addEventListener('securitypolicyviolation', event => blocked(event.blockedURI))"
        )
        self.page.goto(url)
        self.sees("Try an example")

    def shown(self, selector: str) -> Locator:
        return self.page.locator(selector).filter(visible=True)

    def sees(self, text: str) -> None:
        """Wait for some text, and then for the page to come to rest."""
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()
        self.settle()

    def settle(self) -> None:
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )

    def upload(self, path: Path, label: str = "") -> None:
        """To the box with this label; by default, to the main one."""
        box = self.page.get_by_test_id("stFileUploader").filter(has_text=label).first
        expect(box.locator("input[type=file]")).to_be_enabled()
        box.locator("input[type=file]").set_input_files(path)

    def click(self, name: str, role: str = "button") -> None:
        self.page.get_by_role(role, name=name, exact=True).click()

    def press(self, text: str) -> None:
        """Click on the label of a check box, a pill or a fold."""
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()

    def choose(self, label: str, option: str) -> None:
        """A menu closes if the page moves under it, and is then opened again."""
        entry = self.page.get_by_role("option", name=option, exact=True)
        for _ in range(PATIENCE_MS // _GLANCE_MS):
            self.settle()
            if not entry.is_visible():
                self.page.get_by_role("combobox", name=label).click()
            with suppress(TimedOut):
                entry.click(timeout=_GLANCE_MS)
                return
        raise TimeoutError(f"{label} never offered {option}.")

    def give_role(self, column: str, role: str) -> None:
        group = self.page.get_by_role("radiogroup", name=f"Role of {column}", exact=True)
        group.get_by_role("radio", name=role, exact=True).click()
        self.settle()

    def type(self, label: str, text: str) -> None:
        self.page.get_by_role("textbox", name=label, exact=True).fill(text)

    def plot(self, title: str) -> None:
        self.press(title)
        expect(self.page.get_by_role("img", name=title, exact=True)).to_be_visible()

    def download(self, label: str, folder: Path) -> Path:
        self.settle()
        with self.page.expect_download() as started:
            self.page.get_by_test_id("stDownloadButton").filter(has_text=label).get_by_role(
                "button"
            ).click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path
