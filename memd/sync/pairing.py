"""Let a machine in with an invite, or join one. The joiner checks whom it has reached before it sends the secret."""

import secrets
import ssl
import threading
import time
from contextlib import suppress

from memd.errors import Denied, Invalid, Unavailable
from memd.sync.channel import GREETING_BYTES, TO_PAIR, Address, Channel
from memd.sync.identity import Identity, id_of
from memd.sync.invite import Invite
from memd.sync.peer_list import Peer
from memd.sync.wire import Frame, Hello, Join

NO_LONGER = "This invite has been used, or has expired. Run `memd pair` on the other machine for a new one."


class Invites:
    """They are held in memory only. One expires by either clock, since one stops in sleep and the other can be set."""

    def __init__(self) -> None:
        self._open: dict[bytes, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        with self._lock:
            now = time.time(), time.monotonic()
            self._open = {each: ends for each, ends in self._open.items() if now[0] < ends[0] and now[1] < ends[1]}
            return bool(self._open)

    def new(self, seconds: float) -> bytes:
        with self._lock:
            self._open[secret := secrets.token_bytes(16)] = time.time() + seconds, time.monotonic() + seconds
        return secret

    def use(self, secret: bytes) -> bool:
        if not self:
            return False
        with self._lock:
            return any(secrets.compare_digest(each, secret) and self._open.pop(each) for each in list(self._open))


def admit(channel: Channel, invites: Invites, identity: Identity) -> Peer:
    """Return the machine that has called with an invite. Tell it with a Hello once it is saved."""
    if not (asked := channel.receive(GREETING_BYTES).join) or not invites.use(asked.secret):
        raise Denied(NO_LONGER)
    try:
        certificate = ssl.DER_cert_to_PEM_cert(ssl.PEM_cert_to_DER_cert(asked.certificate))
        identity.context([certificate], server=True)
    except (ValueError, OSError):
        raise Invalid("The joining machine's certificate is damaged.") from None
    return Peer(id_of(certificate), certificate, asked.hello.name, asked.hello.port, [channel.host])


def join(invite: Invite, addresses: list[Address], identity: Identity, hello: Hello) -> Peer:
    if invite.id == identity.id:
        raise Invalid(
            "This invite is this machine's own. Give it to `memd pair` on the other one. If it did come from there, "
            "the two have copies of one data folder: on one, run `memd stop` and delete sync/ from it."
        )
    for address in addresses:
        with suppress(OSError):
            channel = Channel.dial(address, TO_PAIR, identity.context(None, server=False))
            try:
                if channel.peer == invite.id:
                    channel.send(Frame(join=Join(invite.secret, identity.certificate, hello)))
                    if answer := channel.receive(GREETING_BYTES).hello:
                        return Peer(invite.id, channel.certificate, answer.name, answer.port, [channel.host])
            finally:
                channel.release()
    places = ", ".join(f"{host}:{port}" for host, port in addresses)
    raise Unavailable(
        f"The machine that made this invite did not answer at {places}. The invite may have expired, or a firewall "
        "may block that port. If it has another address from here, add: --address HOST"
    )
