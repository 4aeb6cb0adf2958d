"""The daemon's process: take the lock, serve until a signal comes, and leave nothing behind."""

import gc
import os
import resource
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

from memd import __version__
from memd.daemon.headless import Serving
from memd.daemon.own_files import OwnFiles, catch_stop_signals
from memd.runtime import malloc
from memd.runtime.logs import log, log_failure, open_log
from memd.system import launch
from memd.system.paths import Paths

if TYPE_CHECKING:
    from memd.daemon.wiring import Daemon
    from memd.server.listener import Listener

_LOOK_SECONDS = 5
"""How often the daemon looks whether it may sleep."""
_OPEN_FILES = 4096
_STANDARD_STREAMS = (0, 1, 2)
# How long a thread that wants the GIL waits before the thread that holds it must give it up. Python's default is 5 ms.
_SWITCH_SECONDS_WHILE_LOADING = 0.00002
"""While the store is loaded, DuckDB gives up the GIL and asks for it again very often."""
_SWITCH_SECONDS_WHILE_SERVING = 0.001
"""A query gives up the GIL many times, and must not wait long for a background thread each time."""
_GC_THRESHOLD = 20_000
"""How many new objects start a collection of garbage. With Python's default, a batch of messages starts many."""


def detach() -> None:
    """Start a daemon in a session of its own, so that it outlives this process and its terminal."""
    # A new interpreter and not a mere fork, in which macOS forbids the calls that watching files needs.
    subprocess.Popen([sys.executable, "-P", "-m", "memd", "daemon", "--detached"], start_new_session=True)


def run(paths: Paths, *, detached: bool, serving: Serving | None = None) -> NoReturn:
    """Be the daemon until a stop signal comes, and then end the process. Raise if another daemon holds the lock.

    Args:
        detached: Redirect the standard streams to /dev/null once the socket listens, and print no line that says so.
        serving: Serve HTTP like this, whatever the settings say, and look for no agents on this machine.
    """
    os.umask(0o077)  # All that the daemon writes is for its own user alone.
    _raise_open_file_limit()
    stop_signals, stop_signals_writer = os.pipe()
    catch_stop_signals(stop_signals_writer)
    lock = launch.take_daemon_lock(paths)
    listening = serving.listen() if serving else None
    open_log(paths.log)
    _configure_native_libraries()

    with _tuned_for_loading():
        # These imports take most of a second, which a daemon that finds the lock taken need not spend.
        from memd.daemon.wiring import open_daemon
        from memd.runtime.config import ConfigFile
        from memd.server.listener import Listener

        daemon = open_daemon(paths, ConfigFile(paths, is_headless=bool(serving)))
    os.chdir("/")  # The folder that it was started in must stay free to be deleted or unmounted.
    daemon.start()
    listener = Listener(paths.socket, daemon.dispatch, daemon.changes.subscribe)
    address = daemon.http.serve_always(listening, serving) if listening and serving else paths.socket
    log.info("memd %s is listening, as process %d", __version__, os.getpid())
    if detached:
        _release_standard_streams()
    else:
        print(f"memd is listening on {address}", file=sys.stderr, flush=True)
    _serve(daemon, listener, OwnFiles(lock, stop_signals, stop_signals_writer))


def run_asleep(paths: Paths, handover_descriptor: int) -> NoReturn:
    """Be the daemon that has just gone to sleep: wait for work, and then serve as `run` does."""
    open_log(paths.log)
    _configure_native_libraries()
    try:
        awake = _sleep_and_wake(paths, handover_descriptor)
    except Exception as error:  # Nobody may be reading the standard streams. The next client's start tells the cause.
        log_failure("Waking", error)
        raise
    _serve(*awake)


def _sleep_and_wake(paths: Paths, handover_descriptor: int) -> tuple["Daemon", "Listener", OwnFiles]:
    with _tuned_for_loading():
        from memd.daemon import sleep
        from memd.daemon.wiring import open_daemon
        from memd.ingest.lookout import Fingerprinter
        from memd.ingest.registry import SourceRegistry
        from memd.runtime.config import ConfigFile
        from memd.server.listener import Listener, remove_socket

        handover = sleep.load_handover(handover_descriptor)
        files = Fingerprinter(SourceRegistry(), paths, handover.places)
    catch_stop_signals(handover.own_files.stop_signals_writer)
    sockets = handover.sockets()
    has_work = sleep.wait_to_wake(handover, sockets, files)
    if not handover.own_files.has_lock(paths):  # Any files that are there now are another daemon's.
        _exit()
    if not has_work:
        remove_socket(paths.socket)
        sleep.mark_awake(paths)
        _exit()

    log.info("Awake")
    with _tuned_for_loading():
        daemon = open_daemon(paths, ConfigFile(paths, in_force=handover.places.config), handover.kept)
    daemon.start()
    return daemon, Listener(paths.socket, daemon.dispatch, daemon.changes.subscribe, sockets), handover.own_files


def _serve(daemon: "Daemon", listener: "Listener", own_files: OwnFiles) -> NoReturn:
    """Wait for a stop signal, and go to sleep if the daemon becomes idle first."""
    from memd.daemon import sleep

    sleep.mark_awake(daemon.paths)
    while not select.select([own_files.stop_signals], [], [], _seconds_to_next_look(daemon))[0]:
        sleep.sleep_if_idle(daemon, listener, own_files)
    listener.close()
    daemon.stop()
    _exit()


def _seconds_to_next_look(daemon: "Daemon") -> float:
    return min(daemon.settings.current().sleep.after_seconds or _LOOK_SECONDS, _LOOK_SECONDS)


def _exit() -> NoReturn:
    log.info("Stopped")
    os._exit(0)  # Connections' threads may be inside a native library, which would abort the interpreter's shutdown.


def _raise_open_file_limit() -> None:
    """Allow more open files, if the system does. macOS starts with 256, of which the connections may take half."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= _OPEN_FILES:
        return
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _configure_native_libraries() -> None:
    """Keep idle memory and CPU use low. It must come before any thread starts, and before numpy is imported."""
    malloc.share_arenas()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin, and memd's matrices are small.
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # Huge pages would make an array's spare room take memory.


@contextmanager
def _tuned_for_loading() -> Iterator[None]:
    """Tune the interpreter for importing the code and loading the store, and afterwards for serving."""
    sys.setswitchinterval(_SWITCH_SECONDS_WHILE_LOADING)
    gc.disable()  # What is loaded lives as long as the process, so a search for garbage would find next to none.
    yield
    gc.freeze()  # Exempt all that is loaded from later collections, for the same reason.
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()
    sys.setswitchinterval(_SWITCH_SECONDS_WHILE_SERVING)
    malloc.trim()  # Give the buffers that loading has freed back to the system.


def _release_standard_streams() -> None:
    """Point the standard streams at /dev/null, so that whoever started the daemon and reads them sees their end."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in _STANDARD_STREAMS:
        os.dup2(null, descriptor)
