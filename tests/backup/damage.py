"""Fill a store, damage its files, and read what memd then holds and says."""

import random
import shutil

from tests.support.writers import Claude


def fill(memd):
    """Store something of every kind, of which memd has the only copy, and return the rows of an export."""
    chat = Claude(memd.home).user("I live in Lyon.").assistant("The heron project is early.")
    memd.save("The osprey project is late.", session="work")
    memd.call("memories.add", text="Deploys are on Monday.")
    noise = random.Random(1).randbytes(40_000).hex()
    memd.call("records.put", agent="app", space="s", key="k", entries=[{"data": noise}])
    memd.call("forget", text="osprey")
    chat.path.unlink()
    return exported_rows(memd)


def fill_many_blocks(memd):
    """Store 6,000 messages, from "Line 0 0" to "Line 1 2999", and stop."""
    noise = random.Random(1)
    for number in range(2):
        lines = (f"Line {number} {line} {noise.randbytes(100).hex()}" for line in range(3000))
        memd.save(*lines, session=f"s{number}", role="tool")
    memd.stop()


def exported_rows(memd):
    return memd.call("export")["rows"]


def reported_problems(memd):
    """Return the reasons of all problems in the status, as one text."""
    return " ".join(problem["reason"] for problem in memd.settle()["problems"])


def spoil(path, at, size=64):
    """Overwrite *size* bytes of a file."""
    with path.open("r+b") as file:
        file.seek(at)
        file.write(b"\xa5" * size)


def crash(memd):
    """Stop, and leave the files as a kill would."""
    snapshot = memd.home.root / "snapshot"
    with memd.core.db.write_lock():
        shutil.copytree(memd.home.data, snapshot, ignore=shutil.ignore_patterns("keywords"))
    lose_data_folder(memd)
    snapshot.rename(memd.home.data)


def lose_data_folder(memd):
    """Stop, and delete the store with all its copies."""
    memd.stop()
    shutil.rmtree(memd.home.data)
