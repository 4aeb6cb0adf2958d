"""Kill two paired daemons at random moments, and compare what they end with to a run that nothing disturbed.

Run it with: uv run python tests/bench/soak.py [--kills N] [--seed N]. Each step is repeated until it is answered,
and is then checked for after every kill.
"""

import argparse
import random
import shutil
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from memd.errors import Unavailable
from memd.system.paths import Paths
from tests.support.homes import DaemonProcess, Home, eventually, isolate
from tests.support.machines import pair
from tests.support.writers import Claude


class Run:
    """Two machines, and what they have been told."""

    def __init__(self, root):
        self.daemons = [DaemonProcess(root.another(name)).start() for name in ("a", "b")]
        # What each machine has confirmed: the step that last wrote each note, and the words saved and forgotten.
        self.notes = [{}, {}]
        self.turns = [set(), set()]
        self.forgotten = [set(), set()]
        self.doing = "starting"
        pair(*self.daemons)

    def step(self, number, seed):
        """Do the step that its number and the seed decide. Only the first machine forgets."""
        pick = random.Random(f"{seed} {number}")
        side = pick.randrange(2)
        self.doing = pick.choices(["ingest", "save", "edit", "forget"], [4, 3, 3, 1])[0]
        if self.doing == "ingest":
            self._write_transcript(self.daemons[side].home, number, pick)
            self.daemons[side].settle()
        elif self.doing == "save":
            turn = {"role": "user", "text": f"Turn t{number}x", "native_id": "1", "time": "2026-01-01T00:00:00Z"}
            self.daemons[side].call("turns.save", session=f"chat {number}", messages=[turn])
            self.turns[side].add(f"t{number}x")
        elif self.doing == "edit":
            self._edit(side, f"Note{side}n{pick.randrange(5)}", number)
        else:
            word = f"secret{pick.randrange(number + 1)}x"
            self.daemons[0].call("forget", text=word)
            self.forgotten[0].add(word)

    def check(self, side):
        """No answered write is lost, and nothing forgotten is back. An edit may have been stored and not answered."""
        daemon = self.daemons[side]
        daemon.settle()
        known = {text.split()[0]: int(text.split()[1]) for text in daemon.known() if text.startswith("Note")}
        assert all(known[name] >= number for name, number in self.notes[side].items())
        assert all(len(daemon.hits(word)) == 1 for word in sorted(self.turns[side])[-10:])
        assert not any(daemon.hits(word) for word in sorted(self.forgotten[side])[-10:])

    def outcome(self):
        """Return the sessions and the memories, once both machines have the same and neither has a fault."""
        for _ in range(2):  # What a machine receives can give it more to send.
            eventually(self._is_in_sync, 600)
        first, second = map(self._contents, self.daemons)
        assert first == second
        return first

    def _is_in_sync(self):
        peers = [daemon.settle()["peers"][0] for daemon in self.daemons]
        return all(peer["connected"] and not peer["to_send"] and not peer["to_receive"] for peer in peers)

    def _contents(self, daemon):
        sessions = {session["native_id"]: daemon.said(session) for session in daemon.sessions()}
        histories = sorted(sorted(daemon.history(memory)) for memory in daemon.memories(state="all"))
        findings = daemon.call("doctor")["findings"]
        assert [finding for finding in findings if finding["level"] == "fault"] == []
        eventually(lambda: not any(map(daemon.home.files_holding, self.forgotten[0])), 600)
        return sessions, histories

    def _write_transcript(self, home, number, pick):
        chat = Claude(home, name=f"session-{number}")
        if not chat.path.exists():
            lines = [f"It is secret{number}x.", *(f"Line {n} of {number}, {pick.random()}" * 9 for n in range(300))]
            chat.write(*(chat.record("user", line, uuid=f"line-{n}") for n, line in enumerate(lines)))

    def _edit(self, side, name, number):
        daemon = self.daemons[side]
        text = f"{name} {number}"
        found = [memory for memory in daemon.memories() if memory["text"].split()[0] == name]
        if not found:
            daemon.call("memories.add", text=text, distinct=True)
        elif found[0]["text"] != text:
            daemon.edit(found[0], text=text)
        self.notes[side][name] = number


def run_with_kills(run, kills, seed):
    """Do steps while daemons are killed. Return how many were done, and during what the kills came."""
    pick = random.Random(seed)
    during = Counter()
    number = 0
    while during.total() < kills:
        side = pick.randrange(2)
        killer = threading.Timer(pick.uniform(0, 1.5), run.daemons[side].process.kill)
        killer.start()
        with suppress(Unavailable):
            while killer.is_alive():
                run.step(number, seed)
                number += 1
        killer.join()
        during[run.doing] += 1
        run.daemons[side].stop(kill=True)
        run.check(side)
    run.step(number, seed)
    return number + 1, during


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    root = Home(Path(tempfile.mkdtemp(dir="/tmp")).resolve())
    runs = []
    isolate(root, Paths().models)
    try:
        runs.append(Run(root.another("disturbed")))
        steps, during = run_with_kills(runs[0], options.kills, options.seed)
        outcome = runs[0].outcome()
        runs.append(Run(root.another("undisturbed")))
        for number in range(steps):
            runs[1].step(number, options.seed)
        assert runs[1].outcome() == outcome
        messages = sum(map(len, outcome[0].values()))
        print(f"{during.total()} kills ({dict(during)}) in {steps} steps: the same {messages:,} messages and memories")
    finally:
        for run in runs:
            for daemon in run.daemons:
                daemon.stop()
        shutil.rmtree(root.root)


if __name__ == "__main__":
    main()
