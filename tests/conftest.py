"""Every test gets a scratch home, and none of the agent settings of whoever runs it."""

import gc
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from memd.backup.mirror import Mirror
from memd.system import times
from tests.support import fork_server, quick_stores
from tests.support.homes import KEPT, DaemonProcess, Home, isolate
from tests.support.in_process import InProcess
from tests.support.machines import Store, clock
from tests.support.mock_claude import Anthropic

MODELS = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path(__file__).parent.parent / ".pytest_cache/models")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-shortcuts", action="store_true", help="run every test as if it were marked no_shortcuts")


def pytest_configure(config):
    is_worker = hasattr(config, "workerinput")
    if sys.platform == "linux" and not is_worker:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(fork_server.servers({name: os.environ[name] for name in os.environ if KEPT.match(name)}))


def pytest_collection_finish():
    gc.freeze()  # The modules stay, and each full collection would look through them all.
    gc.set_threshold(20_000)


def _scratch_parent():
    """Return the folder for scratch homes. pytest's own is too long for a socket, and in memory a sync costs nothing."""
    if os.access("/dev/shm", os.W_OK):
        disk = os.statvfs("/dev/shm")
        if disk.f_bavail * disk.f_frsize > 2**31 and not disk.f_flag & os.ST_NOEXEC:
            return "/dev/shm"
    return "/tmp"


@pytest.fixture(autouse=True)
def _shortcuts(request):
    """Fork programs from a server and make stores cheaper, unless the test is marked `no_shortcuts`."""
    if request.config.getoption("no_shortcuts") or request.node.get_closest_marker("no_shortcuts"):
        yield
        return
    with quick_stores.shortcuts(), mock.patch.object(subprocess, "Popen", fork_server.ForkingPopen):
        yield


@pytest.fixture(autouse=True)
def home(_shortcuts):
    """A scratch home, which is all that the environment knows of."""
    root = Path(tempfile.mkdtemp(prefix="memd-", dir=_scratch_parent())).resolve()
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
    _discard(running)


def _discard(running):
    """Stop memd's parts without bringing the second copy up to date, since its folder is about to be deleted."""
    with mock.patch.object(Mirror, "finish"):
        running.stop()


@pytest.fixture
def daemon(home):
    """A real `memd daemon`, started by the first call."""
    running = DaemonProcess(home)
    yield running
    running.stop(kill=True)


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
    for store in made:
        _discard(store)
