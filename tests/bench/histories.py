"""Measure memd's time and memory on real Claude Code histories, beside SQLite FTS5. It needs Linux.

Run it with: uv run python tests/bench/histories.py [--others] [--rest] HOME [HOME ...]

Each HOME is a folder that holds `.claude/projects`. It is copied, and never written to.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import others
import speed
from speed import megabytes, p95_ms, timed

from memd.system.paths import Paths
from tests.support.folders import DATA
from tests.support.homes import DaemonProcess, Home, eventually, isolate

_LONGEST_EMBEDDING_SECONDS = 3600


def await_vectors(daemon):
    """Wait for the last vector as a person would, who does not make memd hurry. Return the most megabytes seen."""
    most = 0
    deadline = time.monotonic() + _LONGEST_EMBEDDING_SECONDS
    while daemon.call("status")["pending"]["embeddings"] and time.monotonic() < deadline:
        time.sleep(2)
        most = max(most, megabytes(daemon))
    return most


def measure(home, daemon, options):
    questions = [json.loads(line)["question"] for line in (DATA / "work-questions.jsonl").read_text().splitlines()][
        :100
    ]
    base_index, base_search = timed(speed.fts5, home)
    print(f"FTS5: index {base_index:.1f} s, query p95 {p95_ms(base_search, questions):.0f} ms")
    if options.others:
        others.compare(home.root, questions)

    index, status = timed(lambda: daemon.call("settle", embeddings=False))
    print(f"memd: index {index:.1f} s for {status['messages']:,} messages")
    eventually(lambda: daemon.call("status")["semantic"], 300)
    seconds, most = timed(await_vectors, daemon)
    print(f"      the vectors are complete {seconds:.0f} s later, with at most {most:.0f} MB")
    query = p95_ms(lambda question: daemon.hits(question, mode="hybrid"), questions)
    command = p95_ms(lambda question: home.json("search", f"{question} again"), questions[:20])
    print(f"      query p95 {query:.0f} ms, as a command {command:.0f} ms")
    projects = sorted({session["project"] for session in daemon.sessions() if session["project"]})
    speed.hooks(questions, projects)
    if options.rest:
        speed.at_rest(daemon)
        speed.first_prompt_after_rest(daemon, questions[0], projects[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("homes", type=Path, nargs="+")
    parser.add_argument("--others", action="store_true", help="also install and time two other tools")
    parser.add_argument("--rest", action="store_true", help="also measure at rest, which takes eight minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        if options.others:
            others.install(home.root)
        isolate(home, Paths().models)
        del os.environ["MEMD_EMBEDDINGS"]
        for history in options.homes:
            shutil.copytree(history / ".claude/projects", home / ".claude/projects", dirs_exist_ok=True)
        daemon = DaemonProcess(home)
        try:
            measure(home, daemon, options)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
