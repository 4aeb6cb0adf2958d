"""Let a handler that waits for long find out that nobody wants its answer any more."""

from collections.abc import Callable
from contextvars import ContextVar

has_client_left: ContextVar[Callable[[], bool]] = ContextVar("has_left", default=lambda: False)
"""Holds a function that returns whether the client of the current request has disconnected.

Each connection's thread sets its own. On any other thread the function returns False.
"""
