"""Put the model-written, model-labelled questions of tests/data/questions.jsonl to memd, beside SQLite FTS5.

Run it with: uv run python tests/bench/recall.py TRANSCRIPTS [--keep DIR] [--no-model]

TRANSCRIPTS holds a home folder for each agent (claude/.claude, codex/.codex, ...) and aider's project in aider/aider.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from statistics import mean

from memd.client import Client
from memd.system.paths import Paths
from memd.text.words import STOP_WORDS
from tests.support.homes import DaemonProcess, Home, isolate

QUESTIONS = Path(__file__).parent.parent / "data/questions.jsonl"
AGENTS = ("claude", "codex", "gemini", "opencode", "pi", "copilot", "cursor", "aider")


def every_message(memd):
    for session in memd.sessions():
        cursor = None
        while True:
            page = memd.call("sessions.get", id=session["id"], limit=1000, cursor=cursor)
            yield from page["messages"]
            if not (cursor := page["next"]):
                break


def fts5(messages):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE m USING fts5(native_id UNINDEXED, text, tokenize=porter)")
    db.executemany("INSERT INTO m VALUES (:native_id, :text)", {each["id"]: each for each in messages}.values())

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS)
        return [row[0] for row in db.execute("SELECT native_id FROM m WHERE m MATCH ? ORDER BY rank LIMIT 10", [words])]

    return search


def report(name, asked, search):
    results = [(set(each["answers"]), search(each["question"])) for each in asked]
    recall = mean(len(answers & set(top)) / len(answers) for answers, top in results)
    reciprocal = mean(next((1 / n for n, id in enumerate(top, 1) if id in answers), 0) for answers, top in results)
    print(f"{name}: recall@10 {100 * recall:.1f}, mean reciprocal rank {reciprocal:.3f}")


def measure(memd, modes):
    asked = [json.loads(line) for line in QUESTIONS.read_text().splitlines()]
    messages = list(every_message(memd))
    if missing := {id for each in asked for id in each["answers"]} - {each["native_id"] for each in messages}:
        sys.exit(f"{len(missing)} of the answering messages are not in these transcripts.")
    if "hybrid" in modes and not memd.settle()["semantic"]:
        sys.exit("The embedding model is not in use. Try --no-model.")
    print(f"{len(asked)} questions, {len(messages):,} messages")
    report("SQLite FTS5", asked, fts5(messages))
    for mode in modes:
        report(f"memd, {mode}", asked, lambda text, mode=mode: [hit["native_id"] for hit in memd.hits(text, mode=mode)])
    given = [{hit["native_id"] for hit in memd.call("context", query=each["question"])["hits"]} for each in asked]
    held = mean(not ids.isdisjoint(each["answers"]) for ids, each in zip(given, asked, strict=True))
    print(f"context holds an answer for {held:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the store, so that only the first run embeds")
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    models = Paths(os.environ).models
    with tempfile.TemporaryDirectory(prefix="memd-", dir="/tmp") as root:
        home = Home(Path(root).resolve())
        home.data = options.keep.resolve() if options.keep else home.data
        isolate(home, models)
        if not options.no_model:
            del os.environ["MEMD_EMBEDDINGS"]
        memd = DaemonProcess(home)
        try:
            memd.start().client.close()
            memd.client = Client(env=os.environ | home.env, start=False, timeout=7200)  # Embedding takes minutes.
            if not memd.sessions():
                for agent in AGENTS:
                    folder = options.transcripts / agent
                    shutil.copytree(folder, home.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
                memd.call("sources.add", path=str(home / "aider"))
            measure(memd, ["keyword"] if options.no_model else ["keyword", "hybrid"])
        finally:
            memd.stop()


if __name__ == "__main__":
    main()
