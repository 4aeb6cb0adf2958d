"""Have many agents use one `memd serve` at once: first with pauses to think, then with none.

Run it with: uv run python tests/bench/fleet.py [--no-model]. It takes about two minutes, and fails on any error or if
one actor's words reach another. A turn is what the Strands adapter does: it recalls for the prompt, with the brief, and
saves the prompt and the reply. The agents are threads of this process, so they share the daemon's cores.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import psutil

from memd.client import Client
from memd.errors import MemdError
from memd.system.paths import Paths
from tests.support.folders import MEMD
from tests.support.homes import Home, isolate

THINGS = ["printer", "parcel", "router", "invoice", "boiler", "subscription", "scanner", "thermostat", "kettle"]
TROUBLES = ["has not arrived", "stopped working on Monday", "was charged twice", "makes a noise", "shows error 41"]
QUESTIONS = ["My {thing} {trouble}. It is order {code}.", "What did we do about the {thing} of order {code}?"]
STATEMENTS = ["I prefer to be told by email about my {thing}.", "Remember that my {thing} is order {code}."]
REPLY = "I looked at order {code}. Switch the {thing} off for a minute, and if it still {trouble} I will replace it."
CODE = re.compile(r"ZQ(\d+)X")  # As in ZQ17X, which only the actor customer-17 ever says.
TURNS_PER_VISIT = 5


class Fleet:
    """The agents' calls, and what went wrong in them."""

    def __init__(self, url, token, options):
        self.client = Client(url=url, token=token, timeout=30)
        self.options = options
        self.errors = []
        self.crossings = 0
        self.forgetful_turns = 0

    def exchange(self, rng, number):
        """Return a prompt and a reply of an actor. One prompt in five states something lasting."""
        words = {"thing": rng.choice(THINGS), "trouble": rng.choice(TROUBLES), "code": f"ZQ{number}X"}
        prompt = rng.choice(STATEMENTS if rng.random() < 0.2 else QUESTIONS)
        return [{"role": "user", "text": prompt.format(**words)}, {"role": "assistant", "text": REPLY.format(**words)}]

    def save(self, number, session, messages):
        messages = [message | {"native_id": os.urandom(8).hex()} for message in messages]
        scope = {"actor": f"customer-{number}", "project": "support", "agent": "strands"}
        self.client.save_turns(session, messages, scripted=True, copy=True, **scope)

    def give_history(self, number):
        """Save an earlier visit of an actor."""
        rng = random.Random(number)
        messages = [{"role": "user", "text": f"My customer number is ZQ{number}X."}]
        for _ in range(TURNS_PER_VISIT):
            messages += self.exchange(rng, number)
        self.save(number, "first", messages)

    def turn(self, rng, number, session):
        messages = self.exchange(rng, number)
        scope = {"actor": f"customer-{number}", "project": "support", "session": session}
        recalled = self.client.context(messages[0]["text"], brief=True, **scope)["text"]
        self.save(number, session, messages)
        named = set(map(int, CODE.findall(recalled)))
        self.crossings += bool(named - {number})
        self.forgetful_turns += number not in named

    def agent(self, seed, think, deadline):
        """Serve one actor after another until the deadline, and return how long each turn waited for memd."""
        rng = random.Random(f"{seed} {think}")
        waits = []
        time.sleep(rng.uniform(0, think))
        while time.monotonic() < deadline:
            if len(waits) % TURNS_PER_VISIT == 0:
                number, session = rng.randrange(self.options.actors), os.urandom(8).hex()
            began = time.monotonic()
            try:
                self.turn(rng, number, session)
            except MemdError as error:
                self.errors.append(str(error))
            waits.append(time.monotonic() - began)
            time.sleep(max(0, min(rng.uniform(0.5, 1.5) * think, deadline - time.monotonic())))
        return waits

    def run(self, daemon, think, seconds):
        """Run all the agents at once, and print the figures."""
        began, cpu_before = time.monotonic(), cpu_seconds(daemon)
        with ThreadPoolExecutor(self.options.agents) as pool:
            runs = pool.map(lambda seed: self.agent(seed, think, began + seconds), range(self.options.agents))
            waits = [1000 * wait for run in runs for wait in run]
        spent = zip(cpu_seconds(daemon), cpu_before, strict=True)
        own, helpers = (1000 * (now - then) / len(waits) for now, then in spent)
        print(
            f"Thinking {think:g} s: {len(waits)} turns, {len(waits) / (time.monotonic() - began):.1f} a second. "
            f"A turn takes {median(waits):.0f} ms (median), {quantiles(waits, n=20)[-1]:.0f} ms (p95). "
            f"CPU a turn: {own:.1f} ms in the daemon, {helpers:.1f} ms in its children.",
            flush=True,
        )


def cpu_seconds(daemon):
    """Return the CPU time of the daemon, and that of its children, ended or not."""
    times = daemon.cpu_times()
    running = sum(sum(child.cpu_times()[:2]) for child in daemon.children())
    return times.user + times.system, times.children_user + times.children_system + running


def measure(server, options):
    url = server.stderr.readline().split()[-1]
    local = Client(start=False)
    fleet = Fleet(url, local.call("tokens.create", name="fleet", actors=["customer-*"])["token"], options)
    for number in range(options.actors):
        fleet.give_history(number)
    status = local.settle()
    print(f"{options.agents} agents, {options.actors} actors, {status['messages']:,} messages. Model:", end=" ")
    print(status["model"]["state"], flush=True)
    daemon = psutil.Process(server.pid)
    fleet.run(daemon, options.think, options.seconds)
    fleet.run(daemon, 0, options.seconds / 3)
    print(f"Errors: {len(fleet.errors)}. Turns with another actor's words: {fleet.crossings}.", end=" ")
    print(f"Turns with none of the actor's own: {fleet.forgetful_turns}.")
    print(f"The daemon's memory: {daemon.memory_info().rss / 1e6:.0f} MB")
    return fleet.errors[0] if fleet.errors else fleet.crossings + fleet.forgetful_turns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=200)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--think", type=float, default=5, help="the mean seconds between an agent's turns")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        isolate(Home(Path(root).resolve()), Paths().models)
        if not options.no_model:
            del os.environ["MEMD_EMBEDDINGS"]
        with subprocess.Popen([MEMD, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                sys.exit(measure(server, options))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
