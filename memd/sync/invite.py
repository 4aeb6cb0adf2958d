"""Write and parse an invite: the text that `memd pair` prints, and that a person carries to the other machine.

The text is "memd1-" and then, in base32: the inviter's id, the secret, the port, some IPv4 addresses, and a checksum.
"""

import base64
import ipaddress
import re
import struct
from typing import NamedTuple
from zlib import crc32

from memd.errors import Invalid

SECRET_BYTES = 16
_MAX_HOSTS = 4
"""Each address makes the text longer."""
_PREFIX = "memd1-"
_INVITE = re.compile(f"{_PREFIX}([a-z2-7]*)")
_FIXED_PART = struct.Struct(f">32s{SECRET_BYTES}sH")  # The id, the secret and the port.
_HOST_BYTES = 4
_CHECKSUM_BYTES = 2
_BASE32_BLOCK_CHARS = 8


class Invite(NamedTuple):
    """Whom to reach, where, and the secret that lets one machine in. `str()` gives its text."""

    id: str
    """The id of the machine that made the invite."""
    secret: bytes
    port: int
    hosts: list[str]

    def __str__(self) -> str:
        payload = _FIXED_PART.pack(bytes.fromhex(self.id), self.secret, self.port)
        for host in self.hosts[:_MAX_HOSTS]:
            payload += ipaddress.IPv4Address(host).packed
        encoded = base64.b32encode(payload + _checksum(payload)).decode()
        return _PREFIX + encoded.rstrip("=").lower()


def parse(text: str) -> Invite:
    """Find the invite in a text, or raise Invalid. It may have been wrapped, quoted or copied with its command."""
    match = _INVITE.search("".join(text.lower().split()))
    if not match:
        raise Invalid(
            f"That is not an invite. One starts with {_PREFIX}, and `memd pair` on the other machine prints it."
        )
    try:
        return _decode(match[1])
    except (ValueError, struct.error):
        raise Invalid("This invite is cut short or mistyped. Copy all of it.") from None


def _decode(encoded: str) -> Invite:
    padding = "=" * (-len(encoded) % _BASE32_BLOCK_CHARS)
    decoded = base64.b32decode(encoded.upper() + padding)
    payload = decoded[:-_CHECKSUM_BYTES]
    if decoded[-_CHECKSUM_BYTES:] != _checksum(payload):
        raise ValueError("wrong checksum")
    machine_id, secret, port = _FIXED_PART.unpack_from(payload)
    starts = range(_FIXED_PART.size, len(payload), _HOST_BYTES)
    hosts = [str(ipaddress.IPv4Address(payload[start : start + _HOST_BYTES])) for start in starts]
    return Invite(id=machine_id.hex(), secret=secret, port=port, hosts=hosts[:_MAX_HOSTS])


def _checksum(payload: bytes) -> bytes:
    return crc32(payload).to_bytes(4)[:_CHECKSUM_BYTES]
