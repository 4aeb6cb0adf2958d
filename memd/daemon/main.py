"""The daemon's process: take the lock, serve until a signal comes, and leave nothing behind."""

import gc
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress

from memd import __version__
from memd.runtime import malloc
from memd.runtime.logs import log, open_log
from memd.system import launch
from memd.system.paths import Paths

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_OPEN_FILES = 4096


def detach() -> None:
    """Leave a daemon in a session of its own. It is no mere fork, in which macOS forbids what file events need."""
    subprocess.Popen([sys.executable, "-P", "-m", "memd", "daemon", "--detached"], start_new_session=True)


def run(paths: Paths, *, detached: bool) -> None:
    """One that is *detached* lets go of its standard streams once it listens."""
    os.umask(0o077)
    _allow_open_files()
    wakeups, notifier = os.pipe()
    os.set_blocking(notifier, False)
    signal.set_wakeup_fd(notifier)
    for sign in _STOP_SIGNALS:
        signal.signal(sign, lambda *_: None)
    launch.take_daemon_lock(paths)
    open_log(paths.log)
    malloc.share_arenas()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin, and memd's matrices are small.
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # Huge pages would make an array's spare room take memory.
    sys.setswitchinterval(0.00002)  # While the catalog loads, DuckDB asks for the GIL very often.

    gc.disable()  # All that is loaded now stays.
    # These take a third of a second, which a daemon that finds the lock taken need not spend.
    from memd.daemon.wiring import open_daemon
    from memd.server.listener import Listener

    daemon = open_daemon(paths)
    os.chdir("/")
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    sys.setswitchinterval(0.001)  # A query gives up the GIL many times, and must not wait long for it each time.
    malloc.trim()
    daemon.start()
    listener = Listener(paths.socket, daemon.dispatch, daemon.changes.subscribe)
    log.info("memd %s is listening, as process %d", __version__, os.getpid())
    if detached:
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    else:
        print(f"memd is listening on {paths.socket}", file=sys.stderr, flush=True)
    os.read(wakeups, 1)
    listener.close()
    daemon.stop()
    log.info("Stopped")
    os._exit(0)  # Connections' threads may be inside a native library, which would abort the interpreter's shutdown.


def _allow_open_files() -> None:
    """macOS starts with 256, of which the connections alone may take half."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))
