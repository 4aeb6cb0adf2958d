"""A one-way flag by which a part of the daemon says that its work is done, to parts that it does not know."""

from memd.runtime.signal import Signal


class Gate:
    """It starts closed, and once open stays open.

    Nothing blocks on it. A part that has to wait looks at `is_open` before each step, and subscribes to `opened` to
    be woken.
    """

    def __init__(self) -> None:
        self.is_open = False
        self.opened = Signal()

    def open(self) -> None:
        """Open the gate, and call those who have subscribed to `opened` so far."""
        self.is_open = True
        self.opened.emit()
