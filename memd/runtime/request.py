"""Let a handler that waits for long find out that nobody wants its answer any more."""

from collections.abc import Callable
from contextvars import ContextVar

has_left: ContextVar[Callable[[], bool]] = ContextVar("has_left", default=lambda: False)
"""A connection's thread sets it to the test for its own client."""
