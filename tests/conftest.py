"""Every test gets a scratch home, and none of the agent settings of whoever runs it."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from homes import Daemon, Home, InProcess

# All else is dropped. These let the model's download through a proxy.
KEPT = re.compile(r"PATH$|LANG$|LC_|PYTEST_|HF_(HUB_|ENDPOINT$)|SSL_|REQUESTS_CA|CURL_CA|(?i:(https?|no)_proxy$)")
MODELS = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path(__file__).parent.parent / ".pytest_cache/models")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(monkeypatch):
    root = Path(tempfile.mkdtemp(prefix="memd-", dir="/tmp")).resolve()  # pytest's own is too long for a socket.
    for name in [name for name in os.environ if not KEPT.match(name)]:
        monkeypatch.delenv(name)
    scratch = Home(root)
    for name, value in scratch.variables(MODELS).items():
        monkeypatch.setenv(name, value)
    yield scratch
    scratch.stop_daemon()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def with_model(monkeypatch, home):
    monkeypatch.delenv("MEMD_EMBEDDINGS")


@pytest.fixture
def memd(home):
    """memd's parts in this process, started by the first call."""
    running = InProcess(home)
    yield running
    running.stop()


@pytest.fixture
def daemon(home):
    """A real `memd daemon`, started by the first call."""
    running = Daemon(home)
    yield running
    running.stop()
