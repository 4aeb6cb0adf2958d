"""Damage a real store in every block, cut it short, and count what is lost. The transcripts are deleted first.

Usage: damage.py HOME, where HOME is a folder that holds agents' transcripts as a home folder does. It is only read.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.homes import DaemonProcess, Home, isolate

HEADER_BYTES = 4096
BLOCK_BYTES = 2**18
CUTS = 10
MOST_FORGET_SECONDS = 3


def exported(daemon):
    """Return every row of an export, as text."""
    rows = []
    cursor = None
    while True:
        page = daemon.call("export", cursor=cursor)
        rows += page["rows"]
        cursor = page["next"]
        if not cursor:
            return Counter((row["type"], json.dumps(row, sort_keys=True)) for row in rows)


def damages(store):
    """Yield a name and the damaged bytes, for each header and block and for each cut."""
    starts = [*range(0, 3 * HEADER_BYTES, HEADER_BYTES), *range(3 * HEADER_BYTES, len(store), BLOCK_BYTES)]
    for start in starts:
        yield f"block at {start}", store[: start + 100] + b"\xff" * 64 + store[start + 164 :]
    for share in (0.99, *(number / CUTS - 0.05 for number in range(2, CUTS + 1))):
        yield f"cut to {share:.0%}", store[: int(len(store) * share)]


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def timed_forget(daemon, text):
    daemon.call("memories.add", text=text)
    began = time.monotonic()
    daemon.call("forget", text=text)
    return time.monotonic() - began


def main(transcripts, root):
    home = Home(root)
    isolate(home, "")
    shutil.copytree(transcripts, home.path, dirs_exist_ok=True)
    daemon = DaemonProcess(home)
    daemon.call("memories.add", text="Invoices go out on the 3rd.")
    status = daemon.settle()
    shutil.rmtree(home.path)
    home.path.mkdir()
    daemon.settle()
    expected = exported(daemon)
    daemon.stop()
    healthy = shutil.copytree(home.data, root / "healthy")
    store = (healthy / "memd.duckdb").read_bytes()
    copy = megabytes(healthy.glob("backups/*/*"))
    print(f"{status['messages']:,} messages and {status['memories']} memories")
    print(f"The store has {len(store) / 1e6:.1f} MB, and its second copy {copy:.1f} MB")

    tried = 0
    recovered = 0
    slowest = 0.0
    lost = Counter()
    for name, damaged in damages(store):
        shutil.rmtree(home.data)
        shutil.copytree(healthy, home.data)
        (home.data / "memd.duckdb").write_bytes(damaged)
        began = time.monotonic()
        daemon.call("doctor")
        slowest = max(slowest, time.monotonic() - began)
        missing = Counter(kind for kind, _ in (expected - exported(daemon)).elements())
        if any("Nothing was lost" in problem["reason"] for problem in daemon.call("status")["problems"]):
            recovered += 1
        daemon.stop()
        tried += 1
        lost += missing
        if missing:
            print(f"{name}: lost {dict(missing)}")
    print(f"{tried} kinds of damage, of which {recovered} needed a recovery. Rows lost: {lost.total()}")
    print(f"The slowest start, check-up and recovery together took {slowest:.1f} s")

    shutil.rmtree(home.data)
    shutil.copytree(healthy, home.data)
    plain = timed_forget(daemon, "The buyer is Kestrel.")
    daemon.call("backup")
    with_backup = timed_forget(daemon, "The seller is Merlin.")
    daemon.stop()
    print(f"A forget took {plain:.1f} s, and {with_backup:.1f} s with a backup to rewrite")
    return not lost and plain < MOST_FORGET_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memd-", dir="/tmp") as folder:
        sys.exit(0 if main(os.path.abspath(sys.argv[1]), Path(folder)) else 1)
