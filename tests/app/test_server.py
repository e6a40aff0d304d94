import http.client
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from pnn_fast.app import launch


def response(server, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)
    try:
        connection.request("GET", path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.headers
    finally:
        connection.close()


def handshake(server, origin, **headers):
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Origin": origin}
    return response(server, "/_stcore/stream", **headers, **upgrade)[0]


@pytest.mark.lists_sockets
def test_the_default_server_uses_loopback_only(server):
    assert response(server, "/")[0] == 200
    sockets = psutil.Process(server.pid).net_connections("inet")
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", urlsplit(server.url).port)]
    assert {each.raddr.ip for each in sockets if each.raddr} <= {"127.0.0.1"}


def test_the_page_is_forbidden_other_hosts(server):
    _, *sources = response(server, "/")[1]["Content-Security-Policy"].split()
    assert "'self'" in sources
    assert all(source[0] == "'" or source in ("data:", "blob:") for source in sources)


def test_only_the_apps_own_page_may_connect(server):
    assert handshake(server, server.url) == 101
    assert handshake(server, server.url.replace("127.0.0.1", "localhost")) == 403


@pytest.mark.parametrize(("name", "status"), [("localhost", 101), ("rebound.example", 403)])
def test_a_foreign_host_is_refused_even_as_its_own_origin(server, name, status):
    """Only the headers bear the name: the connection is to the test's own server, on loopback."""
    host = f"{name}:{urlsplit(server.url).port}"
    assert handshake(server, f"http://{host}", Host=host) == status


def test_without_streamlit_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "streamlit", None)
    with pytest.raises(ModuleNotFoundError, match=r"pnn-fast\[app\].*\n.* pip install "):
        launch()
