"""A scratch home for one test, the shorthand that tests use for calling memd, and a daemon in a process of its own."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from memd.client import Client
from memd.system import launch
from memd.system.paths import Paths
from tests.support.folders import MEMD, STRANDS_PROGRAM

API = "/home/dev/api"
"""The project that tests work in unless they name another. The folder does not exist."""

_BASIC_VARIABLES = r"PATH$|LANG$|LC_|PYTEST_"
# These let the model's download through a proxy or a mirror.
_DOWNLOAD_VARIABLES = r"HF_(HUB_|ENDPOINT$)|SSL_|REQUESTS_CA|CURL_CA|(?i:(https?|no)_proxy$)"
KEPT = re.compile(f"{_BASIC_VARIABLES}|{_DOWNLOAD_VARIABLES}")
"""It matches the names of the only environment variables that a test inherits."""


def eventually(test, seconds=30):
    """Call *test* until it returns something true, and return that. Fail if that takes longer than *seconds*."""
    began = time.monotonic()
    while not (result := test()):
        waited = time.monotonic() - began
        assert waited < seconds, "it did not happen in time"
        # Asking often for long would take the processor from what is awaited. Benchmarks time the short waits.
        time.sleep(0.02 if waited < 1 else 0.1)
    return result


def isolate(home, models):
    """Replace this process's environment with one that knows only the scratch home and the folder of *models*."""
    for name in list(os.environ):
        if not KEPT.match(name):
            del os.environ[name]
    os.environ.update(home.env, TZ="UTC", MEMD_NETWORK="off")
    os.environ.update(MEMD_EMBEDDINGS="off", FASTEMBED_CACHE_PATH=models, AWS_EC2_METADATA_DISABLED="true")
    time.tzset()


class Home:
    """The folders of one scratch user, all under *root*. `home / name` is a path in the home folder."""

    def __init__(self, root):
        self.root = root
        self.path = root / "home"
        self.data = root / "data"
        self.tmp = root / "tmp"
        self.path.mkdir()
        self.tmp.mkdir()

    @property
    def env(self):
        """The variables that point a program at these folders."""
        return {"HOME": str(self.path), "TMPDIR": str(self.tmp), "MEMD_HOME": str(self.data)}

    def another(self, name):
        """Make and return the home of another machine."""
        (self.root / name).mkdir()
        return Home(self.root / name)

    def __truediv__(self, name):
        return self.path / name

    def configure(self, text):
        """Replace memd's settings file with a text, or with bytes."""
        self.data.mkdir(exist_ok=True)
        (self.data / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def cli(self, *words, stdin="", cwd=None, **env):
        """Run a `memd` command with the variables *env* added, and return its CompletedProcess."""
        return subprocess.run(
            [MEMD, *map(str, words)],
            cwd=cwd or self.path,
            env=os.environ | self.env | env,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=120,
        )

    def json(self, *words, **options):
        """Run a `memd` command with `--json`, which must succeed, and return its decoded output."""
        done = self.cli(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def git(self, folder, *words):
        """Run a git command in a folder, which is made if need be."""
        folder.mkdir(parents=True, exist_ok=True)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True)

    def strands(self, kind, actor, prompt):
        """Run a Strands program to its end, and return what its model was sent."""
        command = [sys.executable, STRANDS_PROGRAM, kind, actor, prompt]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def files_holding(self, text):
        """Return the names of the files in memd's data folder whose bytes hold the text."""
        try:
            return [path.name for path in self.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
        except FileNotFoundError:  # memd is replacing its files.
            return self.files_holding(text)

    def stop_daemon(self):
        """Stop any daemon that runs for this home."""
        launch.stop(Paths(self.env))


class Running:
    """Shorthand for common calls to a running memd. A subclass has `call(method, **params)`."""

    def settle(self):
        """Wait until all background work is done, and return the status."""
        return self.call("settle")

    def hits(self, query, **params):
        """Return the hits of a search, which is by keyword unless a `mode` is given."""
        return self.call("search", query=query, **{"mode": "keyword", **params})["hits"]

    def snippets(self, query, **params):
        """Return the snippet of each hit."""
        return [hit["snippet"] for hit in self.hits(query, **params)]

    def sessions(self, **params):
        """Settle, and return the sessions."""
        self.settle()
        return self.call("sessions.list", limit=1000, **params)["sessions"]

    def said(self, session=None):
        """Return the role and text of each message of a session, or of the only session."""
        if session is None:
            (session,) = self.sessions()
        messages = self.call("sessions.get", id=session["id"], limit=1000)["messages"]
        return [(message["role"], message["text"]) for message in messages]

    def memories(self, **params):
        """Settle, and return the memories."""
        self.settle()
        return self.call("memories.list", limit=1000, **params)["memories"]

    def known(self, **params):
        """Settle, and return the texts of the memories, sorted."""
        return sorted(memory["text"] for memory in self.memories(**params))

    def history(self, memory):
        """Return the text of each revision of a memory."""
        return [revision["text"] for revision in self.call("memories.history", id=memory["id"])["revisions"]]

    def edit(self, memory, **fields):
        """Change some fields of a memory, and return it as it then is."""
        return self.call("memories.update", id=memory["id"], revision=memory["revision"], **fields)

    def context(self, query=None, **params):
        """Settle, and return the text that an agent would be given for a prompt, or at the start of a session."""
        self.settle()
        return self.call("context", query=query, **{"project": API, **params})["text"]

    def token(self, *actors, **grant):
        """Create and return an HTTP token."""
        return self.call("tokens.create", name=os.urandom(4).hex(), actors=list(actors) or None, **grant)["token"]

    def tell(self, text, month, **scope):
        """Say something in a new session in that month of 2025, and return the session once it is distilled."""
        scope = {"session": f"{month} {text[:30]}".strip(), "project": API, **scope}
        session = self.save(text, time=f"2025-{month:02}-01T10:00:00Z", **scope)
        self.settle()
        return session

    def save(self, *texts, session="chat", role="user", time=None, **scope):
        """Save each text as a message of one session, and return the session."""
        turns = [{"role": role, "text": text, "time": time} for text in texts]
        return self.call("turns.save", session=session, messages=turns, **scope)["session"]


class DaemonProcess(Running):
    """`memd daemon` in a process of its own, started by the first call. *under* is a command that it is run by."""

    def __init__(self, home, under=(), timeout=300):
        self.home = home
        self.under = under
        self.timeout = timeout
        self.process = None
        self.client = None

    def start(self):
        """Start the daemon, and return this object once it listens."""
        env = os.environ | self.home.env
        self.process = subprocess.Popen([*self.under, MEMD, "daemon"], stderr=subprocess.PIPE, text=True, env=env)
        first_line = self.process.stderr.readline()
        assert "listening" in first_line, first_line
        self.client = Client(env=env, start=False, timeout=self.timeout)
        return self

    def call(self, method, **params):
        """Call a method of the protocol, and return its result."""
        if not self.process:
            self.start()
        return self.client.call(method, **params)

    def children(self):
        """Return the pids of the daemon's child processes. Only a test that is marked `no_shortcuts` sees any."""
        return [child.pid for child in psutil.Process(self.process.pid).children()]

    def stop(self, *, kill=False):
        """End the daemon and return its exit status, or None if it was not running."""
        process = self.process
        if not process:
            return None
        self.process = None
        self.client.close()
        if kill:
            process.kill()
        else:
            process.terminate()
        process.communicate(timeout=60)
        return process.returncode


def is_alive(pid):
    """Whether a process exists and has not ended."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
