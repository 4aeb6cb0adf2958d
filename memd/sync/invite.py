"""An invite: whom to reach, where, and the secret that lets one machine in."""

import base64
import ipaddress
import re
import struct
from typing import NamedTuple
from zlib import crc32

from memd.errors import Invalid

MOST_HOSTS = 4
_START = "memd1-"
_HEAD = struct.Struct(">32s16sH")


class Invite(NamedTuple):
    id: str
    secret: bytes
    port: int
    hosts: list[str]

    def __str__(self) -> str:
        hosts = b"".join(ipaddress.IPv4Address(each).packed for each in self.hosts[:MOST_HOSTS])
        raw = _HEAD.pack(bytes.fromhex(self.id), self.secret, self.port) + hosts
        return _START + base64.b32encode(raw + _check(raw)).decode().rstrip("=").lower()


def parse(text: str) -> Invite:
    """It may have been wrapped, quoted or copied with its command."""
    if not (found := re.search(f"{_START}([a-z2-7]*)", "".join(text.lower().split()))):
        raise Invalid(
            f"That is not an invite. One starts with {_START}, and `memd pair` on the other machine prints it."
        )
    try:
        raw = base64.b32decode(found[1].upper() + "=" * (-len(found[1]) % 8))
        id, secret, port = _HEAD.unpack_from(raw)
        hosts = [str(ipaddress.IPv4Address(raw[at : at + 4])) for at in range(_HEAD.size, len(raw) - 2, 4)]
    except (ValueError, struct.error):
        raw = b""
    if not raw or raw[-2:] != _check(raw[:-2]):
        raise Invalid("This invite is cut short or mistyped. Copy all of it.")
    return Invite(id.hex(), secret, port, hosts[:MOST_HOSTS])


def _check(raw: bytes) -> bytes:
    return crc32(raw).to_bytes(4)[:2]
