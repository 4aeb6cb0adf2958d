"""The checks that every HTTP request must pass: its host, its origin, its token and its size.

Being on loopback proves nothing, since any web page or other user of this machine can reach it.
"""

import re
from collections.abc import Collection

from starlette.datastructures import Headers

from memd.errors import Denied, Invalid, MemdError
from memd.protocol import MAX_REQUEST_BYTES
from memd.protocol.grants import Grant
from memd.store.tokens import TokenStore

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_NAME_OR_IPV4 = r"[^:\[\]]+?"  # As in localhost
_IPV6 = r"\[.*\]"  # As in [::1]
_HOST = re.compile(rf"({_NAME_OR_IPV4}|{_IPV6})\.?(?::\d+)?")  # As in memd.example.org.:7433
_BEARER = r"(?i:Bearer) +(\S+) *"  # As in Bearer TOKEN
_AWS_SIGNATURE = r"AWS4-\S+ +Credential=([^/]+)/.*"  # As in AWS4-HMAC-SHA256 Credential=TOKEN/20260101/...
_AUTHORIZATION = re.compile(f"{_BEARER}|{_AWS_SIGNATURE}")


class Refusal(Exception):
    """A request has failed a check. It is to be answered with this HTTP status and error."""

    def __init__(self, status: int, error: MemdError) -> None:
        self.status = status
        self.error = error


def too_large() -> Refusal:
    """Return the refusal of a body that is past the limit."""
    return Refusal(413, Invalid(f"A request is at most {MAX_REQUEST_BYTES // 2**20} MiB."))


def admit(tokens: TokenStore, headers: Headers, hosts: Collection[str] | None) -> Grant:
    """Check a request's headers, and return what its token may do. Raise Refusal if a check fails.

    Args:
        hosts: The names that memd may be reached by, besides those of loopback, or None for any.
    """
    _check_host_and_origin(headers, hosts)
    grant = _grant_of_token(tokens, headers.get("authorization", ""))
    length = headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_REQUEST_BYTES:
        raise too_large()
    return grant


def _check_host_and_origin(headers: Headers, hosts: Collection[str] | None) -> None:
    host = headers.get("host", "").lower()
    match = _HOST.fullmatch(host)
    if hosts is not None and (not match or match[1] not in (*_LOOPBACK, *hosts)):
        raise Refusal(421, Denied("This Host is not one of memd's. To allow it, add it to http.hosts in config.toml."))
    # Behind a tunnel the Host header may have been rewritten, and the Origin not.
    own_origins = [f"http://{host}", f"https://{host}", *(f"https://{name}" for name in hosts or ())]
    if "origin" in headers and headers["origin"].lower() not in own_origins:
        raise Refusal(403, Denied("Requests from other sites' pages are refused."))


def _grant_of_token(tokens: TokenStore, authorization: str) -> Grant:
    """Return the access rights of a bearer token, or of one that an AWS client sends as its access key id."""
    advice = "To make one: memd token create NAME"
    match = _AUTHORIZATION.fullmatch(authorization)
    if not match:
        raise Refusal(401, Denied(f"A token is needed. {advice}"))
    stored = tokens.find(match[1] or match[2])
    if not stored:
        raise Refusal(401, Denied(f"This token is not known, or was revoked. {advice}"))
    return stored.grant
