"""The handshake that pairs two machines. The inviter has printed an invite, and the joiner calls with its secret.

The joiner checks whom it has reached before it sends the secret. Each side ends with the other's certificate.
"""

import secrets
import ssl
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from memd.errors import Denied, Invalid, Unavailable
from memd.sync.address import Address
from memd.sync.channel import GREETING_BYTES, TO_PAIR, Channel
from memd.sync.identity import Identity, certificate_id
from memd.sync.invite import SECRET_BYTES, Invite
from memd.sync.peer_list import Peer
from memd.sync.wire import Frame, Hello, Join


class _Expiry(NamedTuple):
    """When an invite ends. Either clock ends it, since the monotonic one stops in sleep, and the other can be set."""

    wall_clock: float
    monotonic: float

    def has_passed(self) -> bool:
        return time.time() >= self.wall_clock or time.monotonic() >= self.monotonic


class OpenInvites:
    """The secrets of the invites that can still be used. They are kept in RAM only."""

    def __init__(self) -> None:
        self._expiries: dict[bytes, _Expiry] = {}
        self._lock = threading.Lock()

    def is_empty(self) -> bool:
        """Whether every invite has been used, or has expired."""
        with self._lock:
            self._drop_expired()
            return not self._expiries

    def create_secret(self, seconds: float) -> bytes:
        """Return the secret of a new invite, which can be redeemed once within *seconds*."""
        secret = secrets.token_bytes(SECRET_BYTES)
        with self._lock:
            self._expiries[secret] = _Expiry(time.time() + seconds, time.monotonic() + seconds)
        return secret

    def redeem(self, secret: bytes) -> bool:
        """Use up the invite that has this secret, and return whether there was such an invite."""
        with self._lock:
            self._drop_expired()
            for known in self._expiries:
                if secrets.compare_digest(known, secret):
                    del self._expiries[known]
                    return True
        return False

    def _drop_expired(self) -> None:
        self._expiries = {secret: expiry for secret, expiry in self._expiries.items() if not expiry.has_passed()}


def admit(channel: Channel, invites: OpenInvites, identity: Identity) -> Peer:
    """As the inviter, read a joiner's request and return the joiner. Answer with a Hello once the peer is saved.

    Raise Denied if the secret is not that of an open invite, and Invalid if the certificate is unusable.
    """
    request = channel.receive(GREETING_BYTES).join
    if not request or not invites.redeem(request.secret):
        raise Denied("This invite has been used, or has expired. Run `memd pair` on the other machine for a new one.")
    try:
        # The round trip keeps one certificate and nothing else, and the context shows that TLS can load it.
        certificate = ssl.DER_cert_to_PEM_cert(ssl.PEM_cert_to_DER_cert(request.certificate))
        identity.context([certificate], server=True)
    except (ValueError, OSError):
        raise Invalid("The joining machine's certificate is damaged.") from None
    return _new_peer(certificate, request.hello, channel)


def join(invite: Invite, addresses: list[Address], *, identity: Identity, hello: Hello) -> Peer:
    """As the joiner, try each address until the inviter answers, and return the inviter.

    Raise Unavailable if it answers at none, Denied if it refuses, and Invalid if the invite is this machine's own.
    """
    if invite.id == identity.id:
        raise Invalid(
            "This invite is this machine's own. Give it to `memd pair` on the other one. If it did come from there, "
            "the two have copies of one data folder: on one, run `memd stop` and delete sync/ from it."
        )
    request = Join(invite.secret, identity.certificate, hello)
    for address in addresses:
        with suppress(OSError):
            channel = Channel.dial(address, TO_PAIR, identity.context(None, server=False))
            if inviter := _ask_to_join(channel, invite.id, request):
                return inviter
    tried = ", ".join(f"{host}:{port}" for host, port in addresses)
    raise Unavailable(
        f"The machine that made this invite did not answer at {tried}. The invite may have expired, or a firewall "
        "may block that port. If it has another address from here, add: --address HOST"
    )


def _ask_to_join(channel: Channel, inviter_id: str, request: Join) -> Peer | None:
    """Send the request if the channel leads to the inviter, and return the inviter if it agrees."""
    try:
        if channel.remote_id != inviter_id:
            return None
        channel.send(Frame(join=request))
        answer = channel.receive(GREETING_BYTES).hello
        return _new_peer(channel.remote_certificate, answer, channel) if answer else None
    finally:
        channel.release()


def _new_peer(certificate: str, hello: Hello, channel: Channel) -> Peer:
    return Peer(
        id=certificate_id(certificate),
        certificate=certificate,
        name=hello.name,
        port=hello.port,
        hosts=[channel.remote_host],
    )
