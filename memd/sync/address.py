"""Parse the network address that a person gives for a peer."""

import re

from memd.errors import Invalid

Address = tuple[str, int]
"""A host and a port."""

_BRACKETED_IPV6 = r"\[(?P<bracketed>[\w:.%]+)\]"  # As in [fe80::1%eth0]
_NAME_OR_IPV4 = r"(?P<name>[\w.-]+)"  # As in desktop.local, 192.168.1.7
_PORT = r":(?P<port>\d{1,5})"  # As in :7001
_BARE_IPV6 = r"(?P<bare>[\w.%]*:[\w.%]*:[\w:.%]*)"  # As in fe80::1, which can have no port
_ADDRESS = re.compile(rf"(?:{_BRACKETED_IPV6}|{_NAME_OR_IPV4})(?:{_PORT})?|{_BARE_IPV6}")
_HIGHEST_PORT = 65535


def parse_address(text: str, default_port: int) -> Address:
    """Parse HOST or HOST:PORT. Raise Invalid if the text is neither."""
    match = _ADDRESS.fullmatch(text.strip())
    if not match or (match["port"] and not 0 < int(match["port"]) <= _HIGHEST_PORT):
        raise Invalid(f"{text!r} is not an address. Write HOST or HOST:PORT, with an IPv6 address in brackets.")
    host = match["bracketed"] or match["name"] or match["bare"]
    return host, int(match["port"] or default_port)
