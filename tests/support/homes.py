"""A scratch home, and two ways to run memd in it."""

import json
import os
import re
import subprocess
import sys
import time

from memd.client import Client
from memd.system import launch
from memd.system.paths import Paths
from tests.support.folders import MEMD, STRANDS_PROGRAM

API = "/home/dev/api"
# All else is dropped. The last of these let the model's download through a proxy.
KEPT = re.compile(r"PATH$|LANG$|LC_|PYTEST_|HF_(HUB_|ENDPOINT$)|SSL_|REQUESTS_CA|CURL_CA|(?i:(https?|no)_proxy$)")


def eventually(test, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := test()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def isolate(home, models):
    """Replace this process's environment with one that knows only the scratch home."""
    for name in [name for name in os.environ if not KEPT.match(name)]:
        del os.environ[name]
    os.environ.update(home.env, TZ="UTC", MEMD_NETWORK="off")
    os.environ.update(MEMD_EMBEDDINGS="off", FASTEMBED_CACHE_PATH=models, AWS_EC2_METADATA_DISABLED="true")
    time.tzset()


class Home:
    def __init__(self, root):
        self.root, self.path, self.data, self.tmp = root, root / "home", root / "data", root / "tmp"
        self.path.mkdir()
        self.tmp.mkdir()

    @property
    def env(self):
        return {"HOME": str(self.path), "TMPDIR": str(self.tmp), "MEMD_HOME": str(self.data)}

    def another(self, name):
        """The home of another machine."""
        (self.root / name).mkdir()
        return Home(self.root / name)

    def __truediv__(self, name):
        return self.path / name

    def configure(self, text):
        self.data.mkdir(exist_ok=True)
        (self.data / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def cli(self, *words, stdin="", cwd=None, **env):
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
        done = self.cli(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def git(self, folder, *words):
        folder.mkdir(parents=True, exist_ok=True)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True)

    def strands(self, kind, actor, prompt):
        """Run a Strands program to its end, and return what its model was sent."""
        done = subprocess.run(
            [sys.executable, STRANDS_PROGRAM, kind, actor, prompt], capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def files_holding(self, text):
        try:
            return [path.name for path in self.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
        except FileNotFoundError:  # memd is replacing its files.
            return self.files_holding(text)

    def stop_daemon(self):
        launch.stop(Paths(self.env))


class Running:
    def settle(self):
        return self.call("settle")

    def hits(self, query, **params):
        return self.call("search", query=query, **{"mode": "keyword", **params})["hits"]

    def snippets(self, query, **params):
        return [hit["snippet"] for hit in self.hits(query, **params)]

    def sessions(self, **params):
        self.settle()
        return self.call("sessions.list", limit=1000, **params)["sessions"]

    def said(self, session=None):
        """The roles and texts of a session, or of the only one."""
        if session is None:
            (session,) = self.sessions()
        return [(m["role"], m["text"]) for m in self.call("sessions.get", id=session["id"], limit=1000)["messages"]]

    def memories(self, **params):
        self.settle()
        return self.call("memories.list", limit=1000, **params)["memories"]

    def known(self, **params):
        return sorted(memory["text"] for memory in self.memories(**params))

    def history(self, memory):
        return [revision["text"] for revision in self.call("memories.history", id=memory["id"])["revisions"]]

    def edit(self, memory, **fields):
        return self.call("memories.update", id=memory["id"], revision=memory["revision"], **fields)

    def context(self, query=None, **params):
        self.settle()
        return self.call("context", query=query, **{"project": API, **params})["text"]

    def token(self, *actors, **grant):
        return self.call("tokens.create", name=os.urandom(4).hex(), actors=list(actors) or None, **grant)["token"]

    def tell(self, text, month, **scope):
        """Say something in a session of its own, and wait until it is distilled."""
        scope = {"session": f"{month} {text[:30]}".strip(), "project": API, **scope}
        session = self.save(text, time=f"2025-{month:02}-01T10:00:00Z", **scope)
        self.settle()
        return session

    def save(self, *texts, session="chat", role="user", time=None, **scope):
        turns = [{"role": role, "text": text, "time": time} for text in texts]
        return self.call("turns.save", session=session, messages=turns, **scope)["session"]


class DaemonProcess(Running):
    """*under* is a command that it is run by."""

    def __init__(self, home, under=()):
        self.home, self.under, self.process, self.client = home, under, None, None

    def start(self):
        env = os.environ | self.home.env
        self.process = subprocess.Popen([*self.under, MEMD, "daemon"], stderr=subprocess.PIPE, text=True, env=env)
        assert "listening" in (line := self.process.stderr.readline()), line
        self.client = Client(env=env, start=False, timeout=300)
        return self

    def call(self, method, **params):
        return (self if self.process else self.start()).client.call(method, **params)

    def children(self):
        listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True).stdout.split()
        return [
            int(pid) for pid, parent in zip(listed[::2], listed[1::2], strict=True) if int(parent) == self.process.pid
        ]

    def stop(self, *, kill=False):
        if not (process := self.process):
            return None
        self.process = None
        self.client.close()
        process.kill() if kill else process.terminate()
        process.communicate(timeout=60)
        return process.returncode


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
