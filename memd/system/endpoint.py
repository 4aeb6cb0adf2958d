"""Send requests to a memd on another machine, without ever sending its token in clear beyond loopback.

`http.client` follows no redirect and reads no proxy setting, so a request goes only where this module sends it.
"""

import base64
import http.client
import ipaddress
import json
import os
import re
import select
import ssl
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from urllib.parse import SplitResult, unquote, urlsplit

from memd.errors import Denied, Invalid, MemdError, Unavailable

CONNECT_SECONDS = 3
_IDLE_CONNECTIONS = 64
_REASON_CHARS = 300
_VISIBLE_ASCII = re.compile(r"[!-~]+")  # As in memd_0f3a
_BUSY_STATUSES = (408, 429)

_idle: defaultdict[object, deque[http.client.HTTPConnection]] = defaultdict(lambda: deque(maxlen=_IDLE_CONNECTIONS))
"""The open connections that no thread is using. The whole process shares them, since a TLS handshake is slow."""
os.register_at_fork(after_in_child=_idle.clear)


class Endpoint:
    """The `/rpc` route of the memd at *url*. Raise Invalid or Denied if the address or the token cannot be used.

    *env* may name a private certificate authority in `MEMD_CA_FILE`, and a proxy in `HTTPS_PROXY` and `NO_PROXY`.
    """

    def __init__(self, url: str, token: str | None, env: Mapping[str, str]) -> None:
        self._url = _parse_url(url)
        self._host = self._url.hostname or ""
        self.name = f"{self._url.scheme}://{self._url.netloc}"
        if self._url.scheme == "http" and not is_loopback(self._host):
            raise Invalid(f"Nothing was sent to {self.name}, since the token would travel in clear. Use https://.")
        self._token = (token or "").strip()
        if not self._token:
            raise Denied(f"The memd at {self.name} needs a token. Set MEMD_TOKEN.")
        if not _VISIBLE_ASCII.fullmatch(self._token):
            raise Denied("MEMD_TOKEN holds a space or a character that no token has.")
        self._ca_file = env.get("MEMD_CA_FILE") or None
        self._proxy = None if is_loopback(self._host) else _proxy_for(self._url.netloc, env)
        self._pool_key = (self.name, self._ca_file, self._proxy)

    def post(self, body: bytes, headers: Mapping[str, str], timeout: float | None) -> bytes:
        """Send a request and return the body of its reply, or raise MemdError.

        If the connection breaks, the request is sent once more. Its `Idempotency-Key` keeps it from being run twice.
        """
        headers = {
            **headers,
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "Idempotency-Key": os.urandom(16).hex(),
        }
        try:
            try:
                status, reply = self._exchange(self._idle_connection(), body, headers, timeout)
            except (ConnectionError, ssl.SSLEOFError, http.client.IncompleteRead):
                status, reply = self._exchange(None, body, headers, timeout)
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(
                f"The certificate of {self.name} is not trusted: {error.verify_message}. "
                "To trust a private authority, set MEMD_CA_FILE."
            ) from None
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            raise Unavailable(f"The memd at {self.name} did not answer ({self._quote(error)}).") from None
        if status != 200:
            raise self._refusal(status, reply)
        return reply

    def _exchange(
        self,
        connection: http.client.HTTPConnection | None,
        body: bytes,
        headers: Mapping[str, str],
        timeout: float | None,
    ) -> tuple[int, bytes]:
        connection = connection or self._new_connection(min(timeout or CONNECT_SECONDS, CONNECT_SECONDS))
        try:
            if not connection.sock:
                connection.connect()
            connection.sock.settimeout(timeout)
            # A server that refuses a long request hangs up before it is all sent. Its reply says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST", f"{self._url.path.rstrip('/')}/rpc", body, headers)
            response = connection.getresponse()
            reply = response.read()
        except BaseException:
            connection.close()
            raise
        if response.status == 200 and not response.will_close:
            _idle[self._pool_key].append(connection)
        else:
            connection.close()
        return response.status, reply

    def _idle_connection(self) -> http.client.HTTPConnection | None:
        """Return an idle connection that the server has not closed, if there is one."""
        with suppress(IndexError):
            while True:
                connection = _idle[self._pool_key].pop()
                poller = select.poll()
                poller.register(connection.sock, select.POLLIN)
                if not poller.poll(0):
                    return connection
                connection.close()
        return None

    def _new_connection(self, timeout: float) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._host, self._url.port or 80, timeout=timeout)
        port = self._url.port or 443
        context = _tls_context(self._ca_file)
        if not self._proxy:
            return http.client.HTTPSConnection(self._host, port, timeout=timeout, context=context)
        proxy = self._proxy
        tunnel = http.client.HTTPSConnection(proxy.hostname or "", proxy.port or 80, timeout=timeout, context=context)
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        tunnel.set_tunnel(self._host, port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {})
        return tunnel

    def _refusal(self, status: int, reply: bytes) -> MemdError:
        """Return the error for a response that holds no JSON-RPC reply. It may be a proxy's."""
        reason = ""
        with suppress(ValueError, KeyError, TypeError):
            reason = " " + self._quote(json.loads(reply)["error"])
        if 300 <= status < 400:
            return Unavailable(f"{self.name} redirects elsewhere, and a token is not sent on. Give memd's own URL.")
        if status == 401:
            return Denied(f"The memd at {self.name} refused the token.{reason}")
        message = f"{self.name} answered with the status {status}.{reason}"
        if status >= 500 or status in _BUSY_STATUSES:
            return Unavailable(message)
        return Denied(message) if status in (403, 421) else Invalid(message)

    def _quote(self, said: object) -> str:
        """Return what the other end said, on one line and without the token, which it may have echoed."""
        text = str(said).replace(self._token, "[token]")[:_REASON_CHARS]
        return "".join(character if character.isprintable() else " " for character in text)


def is_loopback(host: str) -> bool:
    """Return whether a name or an address is this machine's loopback, going by its text alone."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse_url(url: str) -> SplitResult:
    """Split memd's URL. The error does not repeat it, since it may hold a secret."""
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        has_extras = parts.query or parts.fragment or "@" in parts.netloc
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if is_http and not has_extras and _VISIBLE_ASCII.fullmatch(url):
            return parts
    raise Invalid("MEMD_URL must be like https://memd.example.org:7433, with no user, password or query.")


def _proxy_for(host_and_port: str, env: Mapping[str, str]) -> SplitResult | None:
    """Return the proxy through which TLS to a host is tunnelled, if any. It cannot read the token."""
    proxy = env.get("https_proxy") or env.get("HTTPS_PROXY")
    if not proxy:
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if proxy_bypass_environment(host_and_port, {"no": env.get("no_proxy") or env.get("NO_PROXY") or ""}):
        return None
    with suppress(ValueError):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme == "http" and parts.hostname and parts.port != 0:
            return parts
    raise Invalid("HTTPS_PROXY must be like http://proxy.example.org:3128.")


@cache
def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    """Return a context that trusts the authorities in *ca_file*, or else the system's."""
    try:
        return ssl.create_default_context(cafile=ca_file and os.path.expanduser(ca_file))
    except OSError as error:
        raise Invalid(f"MEMD_CA_FILE must name a file of PEM certificates: {error.strerror}.") from None
