"""Announce this machine on the local network, and find its peers there, with zeroconf (mDNS).

Discovery gives addresses only, and no trust: the certificates decide who is a peer. zeroconf is slow to load, so it is
imported when discovery starts.
"""

import ipaddress
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

import ifaddr

from memd.runtime.logs import log
from memd.runtime.worker import Worker
from memd.sync.address import Address
from memd.sync.identity import short_id

if TYPE_CHECKING:
    from zeroconf import Zeroconf

SERVICE = "_memd._tcp.local."
LOOPBACK = "127.0.0.1"
_CONTAINER_BRIDGES = ("docker", "br-", "virbr", "bridge")
_CHECK_SECONDS = 3
_SLEPT_SECONDS = 10
"""If the clock has moved by more than this between two checks, the machine has been asleep."""
_LOOKUP_MILLISECONDS = 1500
_MAX_ADDRESSES = 16
"""Anyone on the network can announce addresses, and trying each takes time."""
_STOP_SECONDS = 3


def own_hosts() -> list[str]:
    """Return this machine's IPv4 addresses, those of containers' bridges last. With none, return loopback."""
    found = []
    for adapter in ifaddr.get_adapters():
        is_bridge = adapter.nice_name.startswith(_CONTAINER_BRIDGES)
        for address in adapter.ips:
            host = str(address.ip)
            if address.is_IPv4 and not ipaddress.ip_address(host).is_loopback:
                found.append((is_bridge, host))
    return [host for _, host in sorted(found)] or [LOOPBACK]


class Discovery:
    """Announces this machine's short id, addresses and port, and nothing else, and watches for its peers.

    It starts afresh whenever the machine's addresses change, or the machine has slept.

    Args:
        peer_ids: Returns the ids of the peers to watch for.
        on_change: Called when a peer may have become reachable: it has announced itself, or discovery has started.
        on_hosts_lost: Called before each start, with this machine's addresses whose connections must be dropped.
    """

    def __init__(
        self,
        own_id: str,
        port: int,
        *,
        peer_ids: Callable[[], Collection[str]],
        on_change: Callable[[], None],
        on_hosts_lost: Callable[[Collection[str]], None],
    ) -> None:
        self._worker = Worker("Finding peers", self._check_network)
        self._own_id = own_id
        self._port = port
        self._peer_ids = peer_ids
        self._on_change = on_change
        self._on_hosts_lost = on_hosts_lost
        self._zeroconf: Zeroconf | None = None
        self._hosts: list[str] = []
        self._checked_at = time.time()

    def start(self) -> None:
        """Start announcing and watching, in the background."""
        self._worker.start()

    def addresses_of(self, peer_id: str) -> list[Address]:
        """Ask the network for a peer's addresses. This can take a second or two."""
        from zeroconf import IPVersion

        if responder := self._zeroconf:
            with suppress(Exception):  # It may be closed meanwhile.
                service = responder.get_service_info(SERVICE, _service_name(peer_id), _LOOKUP_MILLISECONDS)
                if service and service.port:
                    hosts = service.parsed_addresses(IPVersion.V4Only)[:_MAX_ADDRESSES]
                    return [(host, service.port) for host in hosts]
        return []

    def close(self) -> None:
        """Stop announcing and watching."""
        self._worker.stop()
        self._worker.join(_STOP_SECONDS)
        self._stop_zeroconf()

    def _check_network(self) -> float:
        """Start afresh if that is needed. Return the seconds until the next check."""
        has_slept = abs(time.time() - self._checked_at) > _SLEPT_SECONDS
        hosts = own_hosts()
        if has_slept or not self._zeroconf or hosts != self._hosts:
            self._on_hosts_lost([host for host in self._hosts if has_slept or host not in hosts])
            self._stop_zeroconf()
            self._hosts = hosts
            self._start_zeroconf(hosts)
        self._checked_at = time.time()
        return _CHECK_SECONDS

    def _start_zeroconf(self, hosts: list[str]) -> None:
        import zeroconf

        def on_announcement(name: str, state_change: zeroconf.ServiceStateChange, **_: object) -> None:
            is_peer = name.split(".")[0] in map(short_id, self._peer_ids())
            if is_peer and state_change != zeroconf.ServiceStateChange.Removed:
                self._on_change()

        try:
            responder = zeroconf.Zeroconf(interfaces=hosts, ip_version=zeroconf.IPVersion.V4Only)
            self._zeroconf = responder
            zeroconf.ServiceBrowser(responder, SERVICE, handlers=[on_announcement])
            service = zeroconf.ServiceInfo(
                SERVICE,
                _service_name(self._own_id),
                port=self._port,
                parsed_addresses=hosts,
                server=f"memd-{short_id(self._own_id)}.local.",
            )
            # No other machine has the name. Probing for it takes seconds, and can clash with an earlier run here.
            responder.register_service(service, cooperating_responders=True)
            self._on_change()
        except (OSError, RuntimeError, zeroconf.Error) as error:  # No interface is up.
            log.debug("Discovery did not start: %s", type(error).__name__)
            self._stop_zeroconf()

    def _stop_zeroconf(self) -> None:
        responder = self._zeroconf
        self._zeroconf = None
        if responder:
            with suppress(Exception):
                responder.close()


def _service_name(machine_id: str) -> str:
    return f"{short_id(machine_id)}.{SERVICE}"
