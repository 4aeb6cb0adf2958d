"""Fixtures that the TUI's tests share."""

import pytest

from tests.support import demo, demo_work


@pytest.fixture
def history(home, daemon):
    """A daemon that has read the invented sessions of `demo`."""
    demo.write(home)
    daemon.settle()


@pytest.fixture
def worked(home, daemon):
    """A daemon that has read those sessions, and the coding work of `demo_work`."""
    demo.write(home)
    demo_work.write(home)
    daemon.settle()
