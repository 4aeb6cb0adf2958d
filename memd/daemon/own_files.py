"""The lock and the pipe for stop signals, which a daemon holds for as long as its process lives."""

import os
import signal
from dataclasses import dataclass

from memd.system.paths import Paths

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass(frozen=True)
class OwnFiles:
    """Their descriptors."""

    lock: int
    stop_signals: int
    """A pipe from which a byte can be read once a stop signal has come."""
    stop_signals_writer: int

    def has_lock(self, paths: Paths) -> bool:
        """Return whether the lock still keeps other daemons out. It does not once the data folder has been deleted."""
        return os.path.exists(paths.lock) and os.path.samestat(os.fstat(self.lock), os.stat(paths.lock))


def catch_stop_signals(pipe: int) -> None:
    """Have a byte written to *pipe* when a stop signal comes.

    The signal itself then interrupts nothing. It may come to any thread, or during the start, and is not lost.
    """
    os.set_blocking(pipe, False)
    signal.set_wakeup_fd(pipe)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # Python writes to the pipe only for a signal that has a handler.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # They were blocked for going to sleep.
