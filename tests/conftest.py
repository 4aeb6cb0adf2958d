"""Every test gets a scratch home, and none of the agent settings of whoever runs it."""

import os
import shutil
import socket
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from memd.system import times
from tests.support.homes import DaemonProcess, Home, isolate
from tests.support.in_process import InProcess
from tests.support.machines import Store, clock
from tests.support.mock_claude import Anthropic

MODELS = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path(__file__).parent.parent / ".pytest_cache/models")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home():
    root = Path(tempfile.mkdtemp(prefix="memd-", dir="/tmp")).resolve()  # pytest's own is too long for a socket.
    scratch = Home(root)
    with mock.patch.dict(os.environ):
        isolate(scratch, MODELS)
        yield scratch
    scratch.stop_daemon()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def monkeypatch(home, monkeypatch):
    """Its changes are undone first, while the scratch environment is still in place."""
    return monkeypatch


@pytest.fixture
def anthropic(home):
    """A scripted model, which every Claude Code that the test starts talks to."""
    with Anthropic() as server:
        os.environ.update(server.env)
        yield server
        server.shutdown()


@pytest.fixture
def project(home, monkeypatch):
    (folder := home / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def with_model(home):
    del os.environ["MEMD_EMBEDDINGS"]


@pytest.fixture
def memd(home):
    """memd's parts in this process, started by the first call."""
    running = InProcess(home)
    yield running
    running.stop()


@pytest.fixture
def daemon(home):
    """A real `memd daemon`, started by the first call."""
    running = DaemonProcess(home)
    yield running
    running.stop()


@pytest.fixture
def web(memd):
    """The URL of the HTTP server of the `memd` fixture."""
    from memd.web.app import serve

    link = socket.create_server(("127.0.0.1", 0))
    stop = serve(memd.core, link)
    yield f"http://127.0.0.1:{link.getsockname()[1]}"
    stop()


@pytest.fixture
def stores(home, monkeypatch):
    monkeypatch.setattr(times, "now", clock(times.now))
    made = [Store(home.another(name)) for name in "abc"]
    yield made
    Store.acting = None
    for each in made:
        each.stop()
