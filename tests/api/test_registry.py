"""A handler gets the services that it asks for, and a mistake shows at the start."""

import pytest

from memd.api import dispatch  # noqa: F401  Importing it registers the handlers.
from memd.api.registry import bind_handlers


def test_every_method_has_a_handler_with_its_services(memd):
    assert memd.call("status")["messages"] == 0  # The daemon is not built if one is missing.


def test_a_method_without_a_handler_is_an_error():
    with pytest.raises(LookupError, match="no handler"):
        bind_handlers(["memories.invent"], services=[])


def test_a_handler_that_asks_for_what_is_no_service_is_an_error():
    with pytest.raises(LookupError, match="not a service"):
        bind_handlers(["sessions.list"], services=[])
