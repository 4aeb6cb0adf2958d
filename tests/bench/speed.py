"""Time a first index, queries, a new line, context and forgetting on an invented history, beside SQLite FTS5.

Run it with: uv run python tests/bench/speed.py [--sessions N]
"""

import argparse
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import quantiles

sys.path.insert(0, str(Path(__file__).parent.parent))

from homes import MEMD, Daemon, Home, eventually, isolate
from memd.paths import Paths
from memd.text.words import STOP_WORDS
from writers import Claude


def generate(home, sessions):
    """Write 30 messages a session, from Python's own manual and library, and return some questions."""
    pick = random.Random(1)
    prose = [
        each for each in re.split(r"(?<=\.) ", " ".join(" ".join(topics.values()).split())) if 40 < len(each) < 200
    ]
    code = "".join(path.read_text(errors="replace") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    for number in range(sessions):
        chat = Claude(
            home, f"/home/dev/project{number % 20}", f"2026-{pick.randint(1, 12):02}-{pick.randint(1, 28):02}"
        )
        for turn in range(10):
            chat.user(f"{pick.choice(prose)} (ticket{number}x{turn})")
            if turn % 2:
                start = pick.randrange(len(code) - 2500)
                chat.tool("Bash", {"command": f"sed -n {start}p lib.py"}, code[start : start + 2500])
            chat.assistant(" ".join(pick.sample(prose, 3)))
    return pick.sample(prose, 100)


def fts5(home):
    db = sqlite3.connect(home.root / "fts5.db")
    lines = (line for path in home.path.rglob("*.jsonl") for line in path.read_bytes().splitlines())
    with db:
        db.execute("CREATE VIRTUAL TABLE m USING fts5(text, tokenize=porter)")
        db.executemany("INSERT INTO m VALUES (?)", ([str(json.loads(line)["message"]["content"])] for line in lines))

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS)
        query = "SELECT snippet(m, 0, '', '', '', 30) FROM m WHERE m MATCH ? ORDER BY rank LIMIT 10"
        return db.execute(query, [words]).fetchall()

    return search


def timed(action, *arguments):
    began = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - began, result


def p95_ms(action, inputs):
    return 1000 * quantiles([timed(action, each)[0] for each in inputs], n=20)[-1]


def megabytes(daemon):
    pids = ",".join(map(str, [daemon.process.pid, *daemon.children()]))
    return (
        sum(map(int, subprocess.run(["ps", "-o", "rss=", "-p", pids], capture_output=True).stdout.split())) * 1024 / 1e6
    )


def hooks(questions):
    """Time the whole process of `memd hook`, as sessions of six prompts each meet it."""
    events = []
    for number, question in enumerate(questions):
        common = {"session_id": f"bench{number // 6}", "cwd": f"/home/dev/project{number // 6 % 20}"}
        events += [common | {"hook_event_name": "SessionStart"}] * (number % 6 == 0)
        events.append(common | {"hook_event_name": "UserPromptSubmit", "prompt": question})
    hook = p95_ms(
        lambda event: subprocess.run([MEMD, "hook", "claude"], input=json.dumps(event).encode(), capture_output=True),
        events,
    )
    python = p95_ms(subprocess.run, [[sys.executable, "-c", ""]] * 20)
    print(f"      hook p95 {hook:.0f} ms, of which starting Python {python:.0f} ms")


def with_memories(daemon, questions):
    """Compare `context` with `search` once 10,000 memories are there. Most of them have no vector yet."""
    pick, words = random.Random(2), " ".join(questions).split()
    notes = [{"type": "note", "values": [{"text": " ".join(pick.sample(words, 12))}]} for _ in range(10_000)]
    daemon.call("import", rows=notes)
    search = p95_ms(lambda question: daemon.hits(question, mode="hybrid"), questions)
    context = p95_ms(lambda question: daemon.call("context", query=question), questions)
    brief = p95_ms(lambda number: daemon.call("context", project=f"/home/dev/project{number}"), range(20))
    print(f"With {daemon.call('status')['memories']:,} memories, p95: search {search:.0f} ms, ", end="")
    print(f"context {context:.0f} ms, brief {brief:.0f} ms")
    print(f"Forgetting a string: {timed(lambda: daemon.call('forget', text='ticket0x0'))[0]:.1f} s")


def measure(home, daemon, sessions):
    questions = generate(home, sessions)
    base_index, base_search = timed(fts5, home)
    print(f"FTS5: index {base_index:.1f} s, query p95 {p95_ms(base_search, questions):.0f} ms")
    index, status = timed(lambda: daemon.call("settle", embeddings=False))
    eventually(lambda: daemon.call("status")["semantic"], 300)
    query = p95_ms(lambda question: daemon.hits(question, mode="hybrid"), questions)
    live = Claude(home)
    fresh = p95_ms(
        lambda word: live.user(word) and eventually(lambda: daemon.hits(word)), [f"new{n}x" for n in range(20)]
    )
    print(f"memd: index {index:.1f} s for {status['messages']:,} messages, query p95 {query:.0f} ms while embedding")
    print(f"      new line p95 {fresh:.0f} ms, {megabytes(daemon):.0f} MB")
    hooks(questions)
    with_memories(daemon, questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=4000)
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        del os.environ["MEMD_EMBEDDINGS"]
        daemon = Daemon(home)
        try:
            measure(home, daemon, sessions)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
