"""How handlers learn where HTTP is served. The HTTP server calls them, so they cannot be given the server itself."""

from memd.runtime.signal import Signal


class HttpEndpoint:
    """Whoever serves HTTP subscribes to `asked`, and keeps `url` up to date."""

    def __init__(self) -> None:
        self.url: str | None = None
        self.asked = Signal()
        """Emitted before the address is given out, so that a change of the settings takes effect at once."""

    def current_url(self) -> str | None:
        """Return where HTTP is served under the present settings, or None if it is not."""
        self.asked.emit()
        return self.url
