"""What every request must pass. Being on loopback proves nothing: any web page or other user can reach it."""

import re
from collections.abc import Collection

from starlette.datastructures import Headers

from memd.errors import Denied, Invalid, MemdError
from memd.protocol import MAX_REQUEST_BYTES
from memd.protocol.grants import Grant
from memd.store.tokens import TokenStore

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HOST = re.compile(r"([^:\[\]]+?|\[.*\])\.?(?::\d+)?")
_TOKEN = re.compile(r"(?i:Bearer) +(\S+) *|AWS4-\S+ +Credential=([^/]+)/.*")


class Refusal(Exception):
    def __init__(self, status: int, error: MemdError) -> None:
        self.status, self.error = status, error


def too_large() -> Refusal:
    return Refusal(413, Invalid(f"A request is at most {MAX_REQUEST_BYTES >> 20} MiB."))


def admit(tokens: TokenStore, headers: Headers, hosts: Collection[str]) -> Grant:
    """Return what the request's token may do, or raise Refusal. An AWS client sends it as its access key id."""
    host = headers.get("host", "").lower()
    if not (name := _HOST.fullmatch(host)) or name[1] not in (*_LOOPBACK, *hosts):
        raise Refusal(421, Denied("This Host is not one of memd's. To allow it, add it to http.hosts in config.toml."))
    # Behind a tunnel the Host header may have been rewritten, and the Origin not.
    own = [f"http://{host}", f"https://{host}", *(f"https://{each}" for each in hosts)]
    if headers.get("origin", own[0]).lower() not in own:
        raise Refusal(403, Denied("Requests from other sites' pages are refused."))
    given = _TOKEN.fullmatch(headers.get("authorization", ""))
    if not given or not (found := tokens.find(given[1] or given[2])):
        problem = "This token is not known, or was revoked." if given else "A token is needed."
        raise Refusal(401, Denied(f"{problem} To make one: memd token create NAME"))
    if (length := headers.get("content-length", "")).isdecimal() and int(length) > MAX_REQUEST_BYTES:
        raise too_large()
    return found.grant
