"""Time two other tools on a history, without telemetry and in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import quantiles
from urllib.parse import quote
from urllib.request import urlopen

import psutil

from tests.support.homes import eventually

TOOLS = {"claude-session-search": "0.2.0", "agentsview": "0.46.1"}
_START_SECONDS = 60


def install(root):
    """Call with the environment that reaches the package index."""
    for name, version in TOOLS.items():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, root / name], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", root / name, f"{name}=={version}"], check=True)


def compare(root, questions):
    inside = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, __file__, root]
    env = os.environ | {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    subprocess.run(inside, input=json.dumps(questions).encode(), env=env, check=True)


def _await_listening(server):
    """Wait for a server's port. Asked any sooner, agentsview's command would start a second server, and leave it."""
    eventually(lambda: any(link.status == psutil.CONN_LISTEN for link in server.net_connections()), _START_SECONDS)


def _measure(name, index, serve, ask, questions, **env):
    began = time.perf_counter()
    subprocess.run(index, env=os.environ | env, check=True, capture_output=True)
    took = time.perf_counter() - began
    waits = []
    answered = 0
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            _await_listening(psutil.Process(server.pid))
            with suppress(subprocess.CalledProcessError):
                ask("warm up")
            for question in questions:
                began = time.perf_counter()
                with suppress(subprocess.CalledProcessError):  # Some text is a syntax error to it.
                    if ask(question):
                        answered += 1
                waits.append(time.perf_counter() - began)
            megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
        finally:
            server.terminate()
    p95 = 1000 * quantiles(waits, n=20)[-1]
    print(
        f"{name}: index {took:.1f} s, query p95 {p95:.0f} ms, {megabytes:.0f} MB, {answered} of {len(waits)} answered"
    )


def main():
    def over_http(question):
        with urlopen(f"http://127.0.0.1:7777/api/search?limit=10&q={quote(question)}") as reply:
            return json.load(reply)["results"]

    def as_command(question):
        words = [view, "session", "search", "--fts", "--json", "--limit", "10", "--include-one-shot", "--", question]
        return json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))["matches"]

    root = Path(sys.argv[1])
    questions = json.load(sys.stdin)
    search = root / "claude-session-search/bin/cc-search"
    view = root / "agentsview/bin/agentsview"
    _measure("claude-session-search (HTTP)", [search, "--reindex"], [search, "--no-open"], over_http, questions)
    serve = [view, "serve", "--no-browser"]
    _measure("agentsview (command)", [view, "sync"], serve, as_command, questions, AGENTSVIEW_NO_DAEMON="1")


if __name__ == "__main__":
    main()
