"""The fixtures of the tests of AgentCore Memory's API."""

from functools import cache

import pytest
from botocore.loaders import create_loader

from tests.plugins.agentcore.shop import Shop, point_clients_at

cached_create_loader = cache(create_loader)


@pytest.fixture(autouse=True)
def _shared_loader(monkeypatch):
    """Read the services' descriptions once, where each new AWS session would read them again."""
    monkeypatch.setattr("botocore.session.create_loader", cached_create_loader)


@pytest.fixture
def shop(memd, web):
    """A new AgentCore memory with a strategy each for facts, preferences and summaries."""
    point_clients_at(memd, web)
    return Shop(memd)
