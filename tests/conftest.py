"""The fixtures of all tests. Every test gets a scratch home, and none of the agent settings of whoever runs it."""

import gc
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from memd.backup.mirror import Mirror
from memd.system import times
from tests.support import engines, fork_server, time_limits
from tests.support.folders import ROOT
from tests.support.homes import KEPT, DaemonProcess, Home, isolate
from tests.support.in_process import InProcess
from tests.support.machines import Store, clock
from tests.support.mock_claude import Anthropic
from tests.support.shortcuts import shortcuts

MODELS = os.environ.get("FASTEMBED_CACHE_PATH") or str(ROOT / ".pytest_cache/models")
_MEMORY_FOLDER = "/dev/shm"
_NEEDED_BYTES = 2**31
_FOLDERS_WITH_OWN_ENGINES = ("backup", "store")

collect_ignore = ["real_agents"]  # They have a command of their own: tests/real_agents/run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=150,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that are marked long or long_cases")
    parser.addoption("--no-shortcuts", action="store_true", help="run every test as if it were marked no_shortcuts")


def pytest_configure(config):
    if not config.getoption("all"):
        # Hypothesis also draws the literals of whichever of our modules a worker happens to have loaded by then.
        providers.is_local_module_file = lambda _: False
    if sys.platform != "linux":
        return
    if hasattr(config, "workerinput"):
        _share_out_cores(config.workerinput)
    else:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        inherited = {name: value for name, value in os.environ.items() if KEPT.match(name)}
        stack.enter_context(fork_server.servers(inherited))


def _share_out_cores(worker):
    """If the workers fill the cores, keep each on one. Its threads take turns anyway, and switch faster there."""
    cores = sorted(os.sched_getaffinity(0))
    if worker["workercount"] % len(cores) == 0:
        number = int(worker["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, [cores[number % len(cores)]])


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "with_model" in item.fixturenames:
            item.add_marker("model")
    if not config.getoption("all"):
        left_out = set(_long_tests(items))
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


def _long_tests(items):
    """Yield the tests that are marked `long`, and all but the first case of those that are marked `long_cases`."""
    seen = set()
    for item in items:
        name = item.nodeid.partition("[")[0]
        if item.get_closest_marker("long") or (item.get_closest_marker("long_cases") and name in seen):
            yield item
        seen.add(name)


def pytest_collection():
    gc.disable()  # What is imported stays, and each collection of garbage would look through it all.


def pytest_collection_finish():
    time_limits.extend("memd", "memd_tui")
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(autouse=True)
def _shortcuts(request):
    """Use tests/support/shortcuts.py, fork_server.py and engines.py, unless the test is marked `no_shortcuts`."""
    with ExitStack() as stack:
        if not request.config.getoption("no_shortcuts") and not request.node.get_closest_marker("no_shortcuts"):
            stack.enter_context(shortcuts())
            stack.enter_context(mock.patch.object(subprocess, "Popen", fork_server.ForkingPopen))
            if request.path.parent.name not in _FOLDERS_WITH_OWN_ENGINES:
                stack.enter_context(engines.reused())
        yield


@pytest.fixture(autouse=True)
def _seeded_ids(request):
    """Give a test the same UUIDs in every run. Ids break ties, and their digits are in the texts that tests search."""
    seeded = random.Random(request.node.nodeid)
    with mock.patch.object(uuid, "uuid4", lambda: uuid.UUID(int=seeded.getrandbits(128), version=4)):
        yield


@pytest.fixture(autouse=True)
def home(_shortcuts):
    """A scratch home, which is all that the environment knows of."""
    # The random part may hold an underscore. With one in every name, no test passes only by luck.
    root = Path(tempfile.mkdtemp(prefix="memd_", dir=_scratch_folder())).resolve()
    scratch = Home(root)
    with mock.patch.dict(os.environ):
        isolate(scratch, MODELS)
        yield scratch
    scratch.stop_daemon()
    shutil.rmtree(root, ignore_errors=True)


def _scratch_folder():
    """Return the folder for scratch homes. pytest's own is too long for a socket, and in memory no write waits."""
    if os.access(_MEMORY_FOLDER, os.W_OK):
        disk = os.statvfs(_MEMORY_FOLDER)
        if disk.f_bavail * disk.f_frsize > _NEEDED_BYTES and not disk.f_flag & os.ST_NOEXEC:
            return _MEMORY_FOLDER
    return "/tmp"


@pytest.fixture
def monkeypatch(home, monkeypatch):
    """pytest's own, set up after `home` so that its changes are undone while the scratch environment is in place."""
    return monkeypatch


@pytest.fixture
def anthropic(home):
    """A scripted model, which every Claude Code that the test starts talks to."""
    with Anthropic() as server:
        os.environ.update(server.env)
        yield server


@pytest.fixture
def project(home, monkeypatch):
    """A new folder in the scratch home, which is made the current one."""
    folder = home / "shop"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def with_model(home):
    """Switch on search by meaning, with the real model."""
    del os.environ["MEMD_EMBEDDINGS"]


@pytest.fixture
def memd(home):
    """memd's parts in this process, started by the first call."""
    running = InProcess(home)
    yield running
    _discard(running)


@pytest.fixture
def daemon(home):
    """A real `memd daemon`, started by the first call."""
    running = DaemonProcess(home)
    yield running
    running.stop(kill=True)


@pytest.fixture
def web(memd):
    """The URL of the HTTP server of the `memd` fixture."""
    link = socket.create_server(("127.0.0.1", 0))
    stop = memd.core.http.serve(link).stop
    yield f"http://127.0.0.1:{link.getsockname()[1]}"
    stop()


@pytest.fixture
def stores(home, monkeypatch):
    """Three machines in this process, named a, b and c. Each has a clock of its own."""
    monkeypatch.setattr(times, "now", clock(times.now))
    made = [Store(home.another(name)) for name in "abc"]
    yield made
    Store.acting = None
    for store in made:
        _discard(store)


def _discard(running):
    """Stop memd's parts without bringing their files up to date, since those are about to be deleted."""
    with mock.patch.object(Mirror, "finish"), engines.without_checkpoints():
        running.stop()
