"""Streamlit's server, set to talk to its visitors and to no one else."""

import gc
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pnn_fast.app.display import say
from pnn_fast.app.page import page
from pnn_fast.workflow.reading import limits

_OWN_ORIGIN_ONLY = "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'"

# These outrank a config.toml and the environment, which may be meant for another app.
_SETTINGS: dict[str, Any] = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,  # The grid's own export would let formulas through.
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,  # It may ask an outside service for this host's address.
    "runner.fastReruns": False,  # Else a visitor's runs overlap, and share one session's state.
    "server.baseUrlPath": "",
    "server.disconnectedSessionTTL": 3600,
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": limits.BYTES.most // 10**6,
    "theme.base": "light",
    "theme.borderColor": "#d9dee6",
    "theme.headingFontSizes": ["2rem", "1.4rem", "1.15rem"],
    "theme.primaryColor": "#1f5fa8",
    "theme.secondaryBackgroundColor": "#f1f4f9",
    "theme.textColor": "#1c2129",
}


def serve(host: str, port: int) -> None:
    @asynccontextmanager
    async def announced(_: st.App) -> AsyncIterator[None]:
        address = f"[{host}]" if ":" in host else host
        print(f"Open http://{address}:{port} in a browser. Ctrl-C stops the app.", flush=True)
        yield

    warnings.filterwarnings("ignore", "Glyph .* missing from font")  # The browser draws the text.
    gc.freeze()  # Streamlit collects after every click, and need not walk the imported modules.
    app = st.App(
        page, lifespan=announced, middleware=[Middleware(_OwnOrigin)], on_script_error=_own_fault
    )
    place = {"server.address": host, "server.port": port, "server.allowedHosts": _names_of(host)}
    app.run(config=_SETTINGS | place)


def _names_of(host: str) -> list[str]:
    """What visitors may call the server.

    A hostile page can point its own name at this computer (DNS rebinding), so on loopback only
    loopback's names will do. On a network, the names that lead here cannot be known.
    """
    try:
        private = ip_address(host).is_loopback
    except ValueError:
        private = host.lower() == "localhost"
    return [host, "localhost", "127.0.0.1", "::1"] if private else ["*"]


def _own_fault(error: Exception) -> bool:
    """Stand in for Streamlit's notice, which speaks of its cloud. It has logged the traceback."""
    say(
        "This is a fault in pnn-fast. The terminal that runs it has the details.",
        style="error crash",
    )
    return True


class _OwnOrigin:
    """Forbid the page to load from another host, and another site's page to connect.

    Left to judge a foreign page itself, Streamlit asks an outside service for this host's address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _OWN_ORIGIN_ONLY
            await send(message)

        if scope["type"] == "websocket" and _is_foreign(Headers(scope=scope)):
            await send({"type": "websocket.close"})
        else:
            await self.app(scope, receive, send_with_policy)


def _is_foreign(headers: Headers) -> bool:
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
