"""Measure memd's time, memory and disk use on an invented history, beside SQLite FTS5. It needs Linux.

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
from contextlib import suppress
from itertools import chain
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
SETTLING_SECONDS = 330
"""Long enough for an idle daemon to stop its child processes."""
RESTING_SECONDS = 120


def generate(home, sessions):
    """Write 30 messages a session, from Python's own manual and library, and return some questions."""
    pick = random.Random(1)
    manual = " ".join(" ".join(topics.values()).split())
    prose = [sentence for sentence in re.split(r"(?<=\.) ", manual) if 40 < len(sentence) < 200]
    code = "".join(path.read_text(errors="replace") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    for number in range(sessions):
        day = f"2026-{pick.randint(1, 12):02}-{pick.randint(1, 28):02}"
        chat = Claude(home, f"/home/dev/project{number % 20}", day)
        for turn in range(10):
            chat.user(f"{pick.choice(prose)} (ticket{number}x{turn})")
            if turn % 2:
                start = pick.randrange(len(code) - 2500)
                chat.tool("Bash", {"command": f"sed -n {start}p lib.py"}, code[start : start + 2500])
            chat.assistant(" ".join(pick.sample(prose, 3)))
    return [question.replace('"', "") for question in pick.sample(prose, 100)]  # Quotes would ask for a phrase.


def fts5(home):
    """Index the history with SQLite FTS5, and return a function that searches it."""
    db = sqlite3.connect(home.root / "fts5.db")
    records = (json.loads(line) for path in home.path.rglob("*.jsonl") for line in path.read_bytes().splitlines())
    texts = ([str(record["message"]["content"])] for record in records if "message" in record)
    with db:
        db.execute("CREATE VIRTUAL TABLE m USING fts5(text, tokenize=porter)")
        db.executemany("INSERT INTO m VALUES (?)", texts)

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS)
        query = "SELECT snippet(m, 0, '', '', '', 30) FROM m WHERE m MATCH ? ORDER BY rank LIMIT 10"
        return db.execute(query, [words]).fetchall()

    return search


def timed(action, *arguments):
    """Return the seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - began, result


def p95_ms(action, inputs):
    return 1000 * quantiles([timed(action, argument)[0] for argument in inputs], n=20)[-1]


def processes(daemon):
    own = psutil.Process(daemon.process.pid)
    return [own, *own.children()]


def cpu_seconds(daemon):
    return sum(sum(process.cpu_times()[:4]) for process in processes(daemon))


def megabytes(daemon):
    """Return the resident memory of the daemon and its children."""
    return sum(process.memory_info().rss for process in processes(daemon)) / 1e6


def wait_until_quiet(daemon):
    """Wait for the work that `settle` leaves, such as writing the second copy."""
    while True:
        before = cpu_seconds(daemon)
        time.sleep(5)
        if cpu_seconds(daemon) - before < 0.25:
            return


def size(folder):
    """Return the megabytes of all files in a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def run_hook(event):
    subprocess.run([MEMD, "hook", "claude"], input=json.dumps(event).encode(), capture_output=True, check=True)


def hooks(questions, projects):
    """Time the whole process of `memd hook`, as sessions of six prompts each meet it."""
    events = []
    for number, question in enumerate(questions):
        common = {"session_id": f"bench{number // 6}", "cwd": projects[number // 6 % len(projects)]}
        if number % 6 == 0:
            events.append(common | {"hook_event_name": "SessionStart"})
        events.append(common | {"hook_event_name": "UserPromptSubmit", "prompt": question})
    # The two take turns, since the machine's speed drifts.
    pairs = [(timed(run_hook, event)[0], timed(subprocess.run, [sys.executable, "-c", "pass"])[0]) for event in events]
    hook, python = (1000 * quantiles(seconds, n=20)[-1] for seconds in zip(*pairs, strict=True))
    print(f"      hook p95 {hook:.0f} ms, {hook / python:.1f} times the {python:.0f} ms of starting Python")


def first_prompt_after_rest(daemon, question, project):
    """Time the hook of a prompt for which the model has to wake."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "bench0", "cwd": project, "prompt": question}
    seconds, _ = timed(run_hook, event)
    state = "was not" if daemon.call("model.wake")["loading"] else "was"
    print(f"      the next prompt's hook takes {1000 * seconds:.0f} ms, and the model {state} back by then")


def forgets(daemon, sessions):
    """Time forgetting a string that has just been said, and one from the middle of the history."""
    daemon.save("the door code is wombat77x")
    recent, _ = timed(lambda: daemon.call("forget", text="wombat77x"))
    old, _ = timed(lambda: daemon.call("forget", text=f"ticket{sessions // 2}x3"))
    print(f"Forgetting a string: {recent:.1f} s if it is new, {old:.1f} s if it is old")


def huge_tool_input(home):
    """Measure a daemon that finds one call with 60 MB of numbers, from its start."""
    machine = home.another("numbers")
    pick = random.Random(3)
    Claude(machine).tool("plot", {"values": [round(pick.random(), 6) for _ in range(6_000_000)]})
    daemon = DaemonProcess(machine).start()
    most = 0
    with ThreadPoolExecutor(1) as pool:
        settling = pool.submit(timed, lambda: daemon.call("settle", embeddings=False))
        while not settling.done():
            with suppress(psutil.NoSuchProcess):
                most = max(most, megabytes(daemon))
            time.sleep(0.01)
    daemon.stop()
    print(f"A 60 MB tool input of numbers: {settling.result()[0]:.1f} s, {most:.0f} MB")


def with_memories(daemon, questions):
    """Compare `context` with `search` once 10,000 memories are there. Most of them have no vector yet."""
    pick = random.Random(2)
    words = " ".join(questions).split()
    notes = [{"type": "note", "values": [{"text": " ".join(pick.sample(words, 12))}]} for _ in range(10_000)]
    daemon.call("import", rows=notes)
    search = p95_ms(lambda question: daemon.hits(question, mode="hybrid"), questions)
    context = p95_ms(lambda question: daemon.call("context", query=question), questions)
    brief = p95_ms(lambda number: daemon.call("context", project=f"/home/dev/project{number}"), range(20))
    print(f"With {daemon.call('status')['memories']:,} memories, p95: search {search:.0f} ms, ", end="")
    print(f"context {context:.0f} ms, brief {brief:.0f} ms")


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
    daemon = DaemonProcess(second).start()
    env = os.environ | second.env
    try:
        with ThreadPoolExecutor(8) as pool:
            waits = list(chain.from_iterable(pool.map(ask, range(8))))
    finally:
        daemon.stop()
    print(f"Eight clients during a backfill: {len(waits):,} searches, no error, longest {max(waits):.2f} s")


def append_to_a_large_file(home, daemon):
    """Measure how much the daemon reads to find one new line."""

    def read():
        return psutil.Process(daemon.process.pid).io_counters().read_chars

    chat = Claude(home)
    chat.write(*({"type": "progress", "data": "x" * 50_000} for _ in range(1000))).user("the first line")
    daemon.call("settle", embeddings=False)
    before = read()
    chat.user("appended0x")
    eventually(lambda: daemon.hits("appended0x"))
    print(f"Appending a line to a 50 MB transcript: the daemon read {(read() - before) / 1e3:,.0f} kB of all its files")
    chat.path.unlink()


def with_every_vector(home, daemon, questions):
    """Measure a restart and searches once every message has a vector."""
    eventually(lambda: daemon.call("status")["embedded"] >= 1000, 900)
    daemon.stop()
    agreement = vectors.fill_in(home.data)
    restart = timed(lambda: daemon.hits(questions[0]))[0]
    daemon.settle()
    wait_until_quiet(daemon)
    query = p95_ms(lambda question: daemon.hits(f"{question} please", mode="hybrid"), questions)
    print(f"With every vector, most of them synthetic: a restart answers in {restart:.1f} s, query p95 {query:.0f} ms,")
    print(f"      {megabytes(daemon):.0f} MB, {100 * agreement:.1f}% of the exact ten closest are found")
    print(f"      data folder {size(home.data):,.0f} MB, transcripts {size(home / '.claude'):,.0f} MB")


def at_rest(daemon):
    time.sleep(SETTLING_SECONDS)
    before = cpu_seconds(daemon)
    time.sleep(RESTING_SECONDS)
    used = cpu_seconds(daemon) - before
    print(f"At rest: {used / RESTING_SECONDS:.2%} of a core, {megabytes(daemon):.0f} MB")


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
    projects = [f"/home/dev/project{number}" for number in range(20)]
    with_every_vector(home, daemon, questions)
    hooks(questions, projects)
    if options.rest:
        at_rest(daemon)
        first_prompt_after_rest(daemon, questions[0], projects[0])
    forgets(daemon, options.sessions)
    append_to_a_large_file(home, daemon)
    if options.sessions <= USUAL_SESSIONS:
        with_memories(daemon, questions)
        daemon.stop()
        backfill_under_load(home, questions)
        huge_tool_input(home)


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
        daemon = DaemonProcess(home, timeout=3600)
        try:
            measure(home, daemon, options)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
