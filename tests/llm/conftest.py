"""A scripted model that `[llm]` names."""

import pytest

from tests.support.mock_llm import ChatServer


@pytest.fixture
def llm(home):
    with ChatServer() as server:
        server.settings = f'[llm]\nurl = "{server.url}"\nmodel = "tiny"\n'
        home.configure(server.settings)
        yield server
