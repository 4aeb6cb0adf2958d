"""Measure what memd costs on an invented history, beside SQLite FTS5. It needs Linux.

Run it with: uv run python tests/bench/speed.py [--sessions N] [--others] [--rest]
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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pydoc_data.topics import topics
from statistics import quantiles

import others
import psutil
import vectors

from memd.client import Client
from memd.system.paths import Paths
from memd.text.words import STOP_WORDS
from tests.support.homes import MEMD, DaemonProcess, Home, eventually, isolate
from tests.support.writers import Claude

USUAL_SESSIONS = 4000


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
    return [question.replace('"', "") for question in pick.sample(prose, 100)]  # Quotes would ask for a phrase.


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


def processes(daemon):
    return [own := psutil.Process(daemon.process.pid), *own.children()]


def megabytes(daemon):
    return sum(each.memory_info().rss for each in processes(daemon)) / 1e6


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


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


def backfill_under_load(home, questions):
    """Eight clients ask without a pause while another daemon indexes the same history."""

    def ask(number):
        waits = []
        with Client(env=env, start=False) as client:
            while not waits or client.status()["pending"]["files"]:
                waits.append(timed(client.search, questions[(number * 12 + len(waits)) % len(questions)])[0])
        return waits

    second = home.another("second")
    (second / ".claude").symlink_to(home / ".claude")
    daemon, env = DaemonProcess(second).start(), os.environ | second.env
    try:
        with ThreadPoolExecutor(8) as pool:
            waits = [each for some in pool.map(ask, range(8)) for each in some]
    finally:
        daemon.stop()
    print(f"Eight clients during a backfill: {len(waits):,} searches, no error, longest {max(waits):.2f} s")


def append_to_a_large_file(home, daemon):
    def read():
        return psutil.Process(daemon.process.pid).io_counters().read_chars

    chat = Claude(home)
    chat.write(*({"type": "progress", "data": "x" * 50_000} for _ in range(1000))).user("the first line")
    daemon.call("settle", embeddings=False)
    before = read()
    eventually(lambda: daemon.hits("appended0x") if chat.count > 1 else not chat.user("appended0x"))
    print(f"Appending a line to a 50 MB transcript: the daemon read {(read() - before) / 1e3:,.0f} kB of all its files")
    chat.path.unlink()


def with_every_vector(home, daemon, questions):
    eventually(lambda: daemon.call("status")["embedded"] >= 1000, 900)
    daemon.stop()
    agreement = vectors.fill_in(home.data)
    restart = timed(lambda: daemon.hits(questions[0]))[0]
    daemon.settle()
    query = p95_ms(lambda question: daemon.hits(f"{question} please", mode="hybrid"), questions)
    print(f"With every vector, most of them synthetic: a restart answers in {restart:.1f} s, query p95 {query:.0f} ms,")
    print(f"      {megabytes(daemon):.0f} MB, {100 * agreement:.1f}% of the exact ten closest are found")
    print(f"      data folder {size(home.data):,.0f} MB, transcripts {size(home / '.claude'):,.0f} MB")


def at_rest(daemon):
    time.sleep(330)
    before = sum(sum(each.cpu_times()[:4]) for each in processes(daemon))
    time.sleep(120)
    used = sum(sum(each.cpu_times()[:4]) for each in processes(daemon)) - before
    print(f"At rest: {used / 1.2:.2f}% of a core, {megabytes(daemon):.0f} MB")


def measure(home, daemon, options):
    questions = generate(home, options.sessions)
    base_index, base_search = timed(fts5, home)
    print(f"FTS5: index {base_index:.1f} s, query p95 {p95_ms(base_search, questions):.0f} ms")
    if options.others:
        others.compare(home.root, questions)
    index, status = timed(lambda: daemon.call("settle", embeddings=False))
    eventually(lambda: daemon.call("status")["semantic"], 300)
    query = p95_ms(lambda question: daemon.hits(question, mode="hybrid"), questions)
    command = p95_ms(lambda question: home.json("search", f"{question} again"), questions[:20])
    live = Claude(home)
    fresh = p95_ms(
        lambda word: live.user(word) and eventually(lambda: daemon.hits(word)), [f"new{n}x" for n in range(20)]
    )
    print(f"memd: index {index:.1f} s for {status['messages']:,} messages, query p95 {query:.0f} ms while embedding")
    print(f"      as a command {command:.0f} ms, new line p95 {fresh:.0f} ms, {megabytes(daemon):.0f} MB")
    hooks(questions)
    with_every_vector(home, daemon, questions)
    if options.rest:
        at_rest(daemon)
    append_to_a_large_file(home, daemon)
    if options.sessions <= USUAL_SESSIONS:
        with_memories(daemon, questions)
        daemon.stop()
        backfill_under_load(home, questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=USUAL_SESSIONS)
    parser.add_argument("--others", action="store_true", help="also install and time two other tools")
    parser.add_argument("--rest", action="store_true", help="also measure at rest, which takes eight minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        if options.others:
            others.install(home.root)
        isolate(home, Paths().models)
        del os.environ["MEMD_EMBEDDINGS"]
        daemon = DaemonProcess(home)
        try:
            measure(home, daemon, options)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
