"""Announce this machine and find its peers with zeroconf. It gives addresses only, and no trust."""

import ipaddress
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

import ifaddr

from memd.runtime.logs import log
from memd.runtime.worker import Worker
from memd.sync.channel import Address

if TYPE_CHECKING:
    from zeroconf import Zeroconf

SERVICE = "_memd._tcp.local."
LOOPBACK = "127.0.0.1"
_LOOK_SECONDS = 3
_SLEPT_SECONDS = 10
_MOST_ADDRESSES = 16


def own_hosts() -> list[str]:
    """Return this machine's IPv4 addresses, those of containers' bridges last. Loopback counts only if it is all."""
    found = [
        (adapter.nice_name.startswith(("docker", "br-", "virbr", "bridge")), str(each.ip))
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
        if each.is_IPv4 and not ipaddress.ip_address(str(each.ip)).is_loopback
    ]
    return [host for _, host in sorted(found)] or [LOOPBACK]


def label(id: str) -> str:
    """All that is announced of a machine, beside its addresses and port."""
    return id[:16]


class Discovery:
    """It begins again whenever the addresses change, or the machine has slept. *on_change* is then called too.

    Before that, *on_move* is given the addresses over which no connection can be left.
    """

    def __init__(
        self,
        id: str,
        port: int,
        peers: Callable[[], Collection[str]],
        on_change: Callable[[], None],
        on_move: Callable[[Collection[str]], None],
    ) -> None:
        self.worker = Worker("Finding peers", self._step)
        self._label, self._port, self._peers, self._on_change = label(id), port, peers, on_change
        self._on_move = on_move
        self._zeroconf: Zeroconf | None = None
        self._hosts: list[str] = []
        self._looked = time.time()

    def addresses(self, id: str) -> list[Address]:
        from zeroconf import IPVersion

        if zeroconf := self._zeroconf:
            with suppress(Exception):  # It may be closed meanwhile.
                if (info := zeroconf.get_service_info(SERVICE, f"{label(id)}.{SERVICE}", 1500)) and info.port:
                    return [(host, info.port) for host in info.parsed_addresses(IPVersion.V4Only)[:_MOST_ADDRESSES]]
        return []

    def close(self) -> None:
        self.worker.stop()
        self.worker.join(3)
        self._close()

    def _step(self) -> float:
        slept, hosts = abs(time.time() - self._looked) > _SLEPT_SECONDS, own_hosts()
        if slept or not self._zeroconf or hosts != self._hosts:
            self._on_move([each for each in self._hosts if slept or each not in hosts])
            self._close()
            self._hosts = hosts
            self._open(hosts)
        self._looked = time.time()
        return _LOOK_SECONDS

    def _open(self, hosts: list[str]) -> None:
        import zeroconf

        def seen(name: str, state_change: zeroconf.ServiceStateChange, **_: object) -> None:
            if state_change != zeroconf.ServiceStateChange.Removed and name.split(".")[0] in map(label, self._peers()):
                self._on_change()

        name, server = f"{self._label}.{SERVICE}", f"memd-{self._label}.local."
        try:
            self._zeroconf = own = zeroconf.Zeroconf(interfaces=hosts, ip_version=zeroconf.IPVersion.V4Only)
            zeroconf.ServiceBrowser(own, SERVICE, handlers=[seen])
            # No other machine has the name, and probing for it takes seconds and fails on this one's last run.
            info = zeroconf.ServiceInfo(SERVICE, name, self._port, parsed_addresses=hosts, server=server)
            own.register_service(info, cooperating_responders=True)
            self._on_change()
        except (OSError, RuntimeError, zeroconf.Error) as error:  # No interface is up.
            log.debug("Discovery did not start: %s", type(error).__name__)
            self._close()

    def _close(self) -> None:
        zeroconf, self._zeroconf = self._zeroconf, None
        if zeroconf:
            with suppress(Exception):
                zeroconf.close()
