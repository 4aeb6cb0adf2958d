"""How `memd serve` listens. Its daemon is *headless*: it serves agents elsewhere, and looks for none here."""

import socket
import ssl
from dataclasses import dataclass

from memd.errors import Invalid, Unavailable
from memd.system.endpoint import is_loopback

_HIGHEST_PORT = 65535


@dataclass(frozen=True)
class Serving:
    """The options of `memd serve`. The files' paths are absolute."""

    host: str
    port: int
    certificate: str | None = None
    key: str | None = None
    behind_proxy: bool = False

    def check(self) -> None:
        """Raise Invalid if the options cannot be used, or would let tokens travel in clear."""
        if not 0 <= self.port <= _HIGHEST_PORT:
            raise Invalid(f"--port is a number up to {_HIGHEST_PORT}.")
        if self.key and not self.certificate:
            raise Invalid("--tls-key needs --tls-cert.")
        if not (self.certificate or self.behind_proxy or is_loopback(self.host)):
            raise Invalid(
                f"On {self.host}, tokens would travel in clear. Give --tls-cert and --tls-key, "
                "or --behind-proxy if only a proxy that ends TLS can reach this port."
            )
        if self.certificate:
            self._check_certificate(self.certificate)

    @property
    def takes_any_host(self) -> bool:
        """Whether requests may name any `Host`. A server has names that it does not know, and its tokens guard it."""
        return bool(self.certificate or self.behind_proxy)

    def listen(self) -> socket.socket:
        """Return a socket that listens. Raise Unavailable if that fails."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise Unavailable(f"Cannot listen on {self.host}, port {self.port}: {error.strerror}.") from None

    def url(self, listening: socket.socket) -> str:
        """Return the address at which a socket from `listen` serves."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{listening.getsockname()[1]}"

    def _check_certificate(self, certificate: str) -> None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, self.key, password="")
        except OSError as error:
            raise Invalid(
                f"--tls-cert and --tls-key must be a PEM certificate and its key, with no password: {error.strerror}."
            ) from None
