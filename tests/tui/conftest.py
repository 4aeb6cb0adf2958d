"""Fixtures that the TUI's tests share."""

import pytest

from tests.support import demo


@pytest.fixture
def history(home, daemon):
    """A daemon that has read the invented sessions of `demo`."""
    demo.write(home)
    daemon.settle()
