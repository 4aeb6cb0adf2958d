"""Put an idle daemon to sleep, and wait for the reason to wake it.

Python, DuckDB and tantivy cannot give all their memory back. So the daemon closes the store and runs its own program
again, in the same process. The new program keeps the lock and the sockets, and loads the code but no data. It wakes
when a client speaks or a file changes.
"""

import os
import pickle
import selectors
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from memd.daemon.own_files import STOP_SIGNALS, OwnFiles
from memd.daemon.wiring import Daemon, KeptState
from memd.errors import Unavailable
from memd.ingest.lookout import Fingerprinter, Lookout, Places
from memd.runtime.logs import log, log_failure
from memd.server.listener import Listener, Sockets
from memd.system.paths import Paths

_LONGEST_SLEEP_SECONDS = 4 * 3600
"""After this long it wakes anyway, for the daily check of the store and for the age limit."""


@dataclass(frozen=True)
class Handover:
    """All that the sleeping program is told by the one before it."""

    own_files: OwnFiles
    listening: int
    clients: list[int]
    places: Places
    fingerprint: int
    """The state of the agents' files, of which all was stored."""
    kept: KeptState

    def descriptors(self) -> list[int]:
        """Return the descriptors that stay open."""
        own = self.own_files
        return [own.lock, own.stop_signals, own.stop_signals_writer, self.listening, *self.clients]

    def sockets(self) -> Sockets:
        """Return the sockets. Call this only once, in the sleeping program."""
        return Sockets(socket.socket(fileno=self.listening), [socket.socket(fileno=client) for client in self.clients])


def sleep_if_idle(daemon: Daemon, listener: Listener, own_files: OwnFiles) -> None:
    """Stop the daemon and become the sleeping program, if nothing is going on. Otherwise return."""
    try:
        if not daemon.is_idle() or not own_files.has_lock(daemon.paths):
            return
        with listener.frozen() as sockets:
            if not sockets:
                return
        # Looking at the files takes a while, so clients are served meanwhile.
        places = daemon.places()
        fingerprint = Fingerprinter(daemon.registry, daemon.paths, places).fingerprint()
        daemon.read_files()  # Only now, so that the store has at least what the fingerprint stands for.
        with listener.frozen() as sockets:
            if sockets and daemon.is_idle():
                clients = [client.fileno() for client in sockets.clients]
                listening = sockets.listening.fileno()
                _fall_asleep(daemon, Handover(own_files, listening, clients, places, fingerprint, daemon.kept_state()))
    except (Unavailable, OSError) as error:  # As on a full disk.
        log_failure("Going to sleep", error)
        daemon.rest.note_use()  # The next attempt comes after another idle time.


def load_handover(descriptor: int) -> Handover:
    """Read what the program before this one has saved in the file that is open as *descriptor*."""
    with open(descriptor, "rb") as file:
        handover: Handover = pickle.load(file)
    for inherited in handover.descriptors():
        os.set_inheritable(inherited, False)
    return handover


def wait_to_wake(handover: Handover, sockets: Sockets, files: Fingerprinter) -> bool:
    """Return True once there is work, and False if a stop signal comes. Clients that leave are taken off *sockets*."""
    changed, tell_changed = socket.socketpair()
    lookout = Lookout(files, handover.fingerprint, on_change=tell_changed.close)
    lookout.start()
    deadline = time.monotonic() + _LONGEST_SLEEP_SECONDS
    with changed, tell_changed, selectors.DefaultSelector() as selector:
        selector.register(handover.own_files.stop_signals, selectors.EVENT_READ)
        for source in (changed, sockets.listening, *sockets.clients):
            selector.register(source, selectors.EVENT_READ)
        while True:
            ready = [key.fileobj for key, _ in selector.select(deadline - time.monotonic())]
            gone = [client for client in sockets.clients if client in ready and _has_left(client)]
            if not gone:
                break
            for client in gone:
                selector.unregister(client)
                sockets.clients.remove(client)
                client.close()
    lookout.ask_to_stop()
    return handover.own_files.stop_signals not in ready


def mark_awake(paths: Paths) -> None:
    """Remove the file that tells hooks to allow time for waking."""
    with suppress(OSError):
        os.unlink(paths.asleep)


def _fall_asleep(daemon: Daemon, handover: Handover) -> NoReturn:
    """Stop the daemon and run the sleeping program. Raise OSError, with the daemon running, if nothing can be saved."""
    paths = daemon.paths
    with tempfile.TemporaryFile(dir=paths.data) as file:
        pickle.dump(handover, file)
        file.seek(0)
        Path(paths.asleep).touch()
        try:
            daemon.stop()
            log.info("Asleep")
            for descriptor in (file.fileno(), *handover.descriptors()):
                os.set_inheritable(descriptor, True)
            signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # They wait until the new program has its handlers.
            command = [sys.executable, "-P", "-m", "memd", "daemon", "--asleep", str(file.fileno())]
            os.execve(sys.executable, command, paths.env)
        except Exception as error:  # As when memd has been uninstalled.
            log_failure("Going to sleep", error)
            os._exit(1)


def _has_left(client: socket.socket) -> bool:
    try:
        return not client.recv(1, socket.MSG_PEEK)
    except OSError:
        return True
