"""Let one part of the daemon hold another back until its own work is done, although neither knows the other."""

from memd.runtime.signal import Signal


class Gate:
    """It starts closed, and once open stays open."""

    def __init__(self) -> None:
        self.is_open = False
        self.opened = Signal()

    def open(self) -> None:
        """Open the gate, and tell the subscribers of `opened`."""
        self.is_open = True
        self.opened.emit()
