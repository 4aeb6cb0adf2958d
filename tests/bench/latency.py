"""Time the real `memd` on a pseudo-terminal: its first paint, results after a keystroke, and a long session.

Run it with: uv run python tests/bench/latency.py [--history DIR] [--no-model]
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from speed import generate

from memd.system.paths import Paths
from tests.support.homes import MEMD, DaemonProcess, Home, eventually, isolate
from tests.support.pty_session import Pty
from tests.support.writers import Claude

KEY_SECONDS = 0.12
STEPS = 1250
"""Of the long session, at four messages each."""
WORDS = ["error", "value", "function", "update", "file", "string", "method", "test", "class", "default"]
TICKETS = [first + second for first in "бвгдж" for second in "клмнпрст"]
"""Names of two letters that no history has. Each is in one prompt, after a mark that is waited for."""


def until(pty, keys, text):
    """Send keys, and return the seconds until *text* is on the screen."""
    pty.send(keys)
    began = time.perf_counter()
    pty.wait_for(text)
    return time.perf_counter() - began


def starts():
    """Yield the seconds from a start to the first paint, to the project's rows, and to its brief."""
    for _ in range(8):
        began = time.perf_counter()
        with Pty([MEMD]) as pty:
            seconds = []
            for text in ("Search memories", "What the next session", "<memd-recall>"):
                pty.wait_for(text)
                seconds.append(time.perf_counter() - began)
            yield seconds


def searches(pty):
    """Yield the seconds from a query's last key to its result.

    A query is a common word and one letter, which the last key makes a ticket's name. A single letter is not completed,
    so the ticket's prompt cannot be on the screen before that key.
    """
    pick = random.Random(3)
    for ticket in TICKETS:
        for key in ["\x15", *f"{pick.choice(WORDS)} {ticket[0]}"]:
            pty.send(key)
            pty.read(KEY_SECONDS)
        yield until(pty, ticket[1], ticket[::-1].upper() * 2)
        pty.read(0.3)


def openings(pty):
    """Yield the seconds that opening the long session takes."""
    pty.send("\x1b3ilong haul\r")
    pty.read(2)
    for _ in range(8):
        yield until(pty, "\r", "the very end")
        pty.read(0.5)
        pty.send("\x1b")
        pty.read(1)


def report(name, seconds):
    label, worst = ("p95", quantiles(seconds, n=20)[-1]) if len(seconds) >= 20 else ("worst", max(seconds))
    print(f"{name}: median {1000 * median(seconds):.0f} ms, {label} {1000 * worst:.0f} ms")


def enter_largest_project(home, daemon):
    """Give the project with the most sessions a folder on this machine, and go there, so that the TUI opens on it."""
    folder = home / "checkout"
    folder.mkdir()
    largest = daemon.call("projects.list")["projects"][0]
    daemon.call("projects.merge", project=largest["project"], into=str(folder))
    daemon.call("settle", embeddings=False)
    os.chdir(folder)


def measure(home, daemon, model):
    chat = Claude(home, day="2025-01-01").user("The long haul")
    for number in range(STEPS):
        chat.tool("Bash", {"command": f"make step{number}"}, "ok\n" * 200)
        chat.assistant(f"Step **{number}** is done:\n\n```python\nprint({number})\n```")
        chat.user("Go on to the very end" if number == STEPS - 1 else "Go on")
    for ticket in TICKETS:
        Claude(home, day="2025-01-02").user(f"{ticket[::-1].upper() * 2} {ticket}")
    print(f"{daemon.call('settle', embeddings=False)['messages']:,} messages")
    enter_largest_project(home, daemon)
    if model:
        eventually(lambda: daemon.call("status")["semantic"], 300)
    frames, rows, briefs = zip(*starts(), strict=True)
    report("First paint", frames)
    report("The project's rows", rows)
    report("Its brief", briefs)
    with Pty([MEMD]) as pty:
        pty.wait_for("<memd-recall>")
        report("Results after the last key", list(searches(pty)))
        report("Opening 5,001 messages", list(openings(pty)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=Path, help="a home with sessions to use, in place of 4,000 invented ones")
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        if not options.no_model:
            del os.environ["MEMD_EMBEDDINGS"]
        if options.history:
            shutil.copytree(options.history, home.path, dirs_exist_ok=True)
        else:
            generate(home, 4000)
        daemon = DaemonProcess(home)
        try:
            measure(home, daemon, not options.no_model)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
