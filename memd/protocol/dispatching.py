"""What a server is handed in order to answer calls. It knows nothing else of the daemon."""

from collections.abc import Callable
from typing import Any

from memd.errors import Invalid
from memd.protocol.grants import Grant

Dispatch = Callable[[Grant, str, dict[str, Any]], object]
"""Takes the caller's grant (their access rights), a method's name and its parameters.

It returns the result, or raises MemdError.
"""


class UnknownMethod(Invalid):
    """The protocol has no method of that name."""
