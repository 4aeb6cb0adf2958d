"""A token goes only to the memd that was named, and never in clear beyond loopback."""

import os
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memd.client import Client
from memd.errors import Invalid, MemdError, Unavailable

TOKEN = "memd_0123456789"


@pytest.fixture
def other_server():
    """A server on loopback that is not memd. It answers with its `status` and the token, and keeps its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(f"{self.requestline}\n{self.headers}")
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b'{"error": "%b"}' % self.headers.get("Authorization", "").encode())

        do_CONNECT = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.requests, server.url = 502, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def failure(url, token=TOKEN):
    """Return the error of a call, whose traceback must not hold the token."""
    with pytest.raises(MemdError) as caught:
        Client(url=url, token=token, timeout=30).memories()
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    return caught.value


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("http://memd.invalid", TOKEN),
        ("http://127.0.0.1.invalid", TOKEN),
        ("http://localhost.invalid", TOKEN),
        ("http://localhost@memd.invalid", TOKEN),
        (f"https://ci:{TOKEN}@memd.invalid", TOKEN),
        (f"https://memd.invalid?token={TOKEN}", TOKEN),
        ("https://memd.invalid:port", TOKEN),
        ("memd.invalid", TOKEN),
        (TOKEN, TOKEN),
        ("https://memd.invalid", f"{TOKEN}\nX: y"),
        ("https://memd.invalid", None),
    ],
)
def test_nothing_is_sent_with_an_unsafe_or_mistaken_url_or_token(monkeypatch, url, token):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It tried to connect."))
    assert failure(url, token).code in ("invalid", "denied")


def test_a_token_alone_does_not_fall_back_to_this_machines_memd():
    with pytest.raises(Invalid, match="MEMD_URL"):
        Client(token=TOKEN)


@pytest.mark.parametrize("status", [200, 307, 401, 404, 502])
def test_no_redirect_is_followed_and_no_reply_brings_the_token_into_an_error(other_server, status):
    other_server.status = status
    assert other_server.url in str(failure(other_server.url))
    assert len(other_server.requests) == 1


def test_loopback_takes_no_proxy(memd, web, other_server):
    proxies = dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], other_server.url)
    os.environ.update(proxies, no_proxy="", NO_PROXY="")
    assert Client(url=web, token=memd.token("ann")).memories()["memories"] == []
    assert other_server.requests == []


def test_a_proxy_is_asked_for_a_tunnel_and_sees_no_token(other_server):
    os.environ.update(https_proxy=other_server.url, no_proxy="", NO_PROXY="")
    assert isinstance(failure("https://memd.invalid"), Unavailable)
    (request,) = other_server.requests
    assert request.startswith("CONNECT memd.invalid:443")
    assert TOKEN not in request
