"""The fixtures of the tests that run real agents. Start these tests with `tests/real_agents/run`."""

import os
import socket
from pathlib import Path

import pytest

from tests.real_agents.model import Model
from tests.real_agents.programs import PROGRAMS

INSTALLED = os.environ.get("MEMD_TEST_AGENTS")


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def installed():
    """The folder of npm's packages."""
    if not INSTALLED or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Start these tests with tests/real_agents/run, which installs the agents and cuts off the network.")
    return Path(INSTALLED, "node_modules")


@pytest.fixture
def connect(installed, home, project, model, daemon):
    """A function that sets up the agent of some name, runs `memd connect` for it, and returns its `Program`."""
    home.git(project, "init")

    def connect(name):
        program = PROGRAMS[name](installed / ".bin" / name, home=home, folder=project, model=model)
        done = home.cli("connect", name)
        assert done.returncode == 0, done.stderr
        daemon.settle()
        return program

    return connect
