"""Measure how often a search finds the messages that answer a question, beside SQLite FTS5.

The questions, in tests/data, are model-written and model-labelled.

Run it with: uv run python tests/bench/recall.py TRANSCRIPTS [--work] [--keep DIR] [--no-model]

TRANSCRIPTS holds a home folder for each agent (claude/.claude, codex/.codex, ...) and aider's project in aider/aider.
With --work, it holds a home folder for each of the six histories that docs/performance.md names, and the questions are
those of work-questions.jsonl. All six go into one store, and no question names a project to search in.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

from memd.client import Client
from memd.system.paths import Paths
from memd.text.words import STOP_WORDS
from tests.support.homes import DaemonProcess, Home, isolate

QUESTIONS = Path(__file__).parent.parent / "data/questions.jsonl"
WORK_QUESTIONS = QUESTIONS.with_name("work-questions.jsonl")
AGENTS = ("claude", "codex", "gemini", "opencode", "pi", "copilot", "cursor", "aider")


def every_message(memd):
    for session in memd.sessions():
        cursor = None
        while True:
            page = memd.call("sessions.get", id=session["id"], limit=1000, cursor=cursor)
            yield from page["messages"]
            cursor = page["next"]
            if not cursor:
                break


def fts5(messages):
    """Index the messages with SQLite FTS5, and return a function that gives the ids of a question's ten best."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE m USING fts5(native_id UNINDEXED, text, tokenize=porter)")
    by_id = {message["id"]: message for message in messages}
    db.executemany("INSERT INTO m VALUES (:native_id, :text)", by_id.values())

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS)
        return [row[0] for row in db.execute("SELECT native_id FROM m WHERE m MATCH ? ORDER BY rank LIMIT 10", [words])]

    return search


def reciprocal_rank(answers, ranked):
    for rank, native_id in enumerate(ranked, 1):
        if native_id in answers:
            return 1 / rank
    return 0


def report(name, questions, search):
    results = [(set(question["answers"]), search(question["question"])) for question in questions]
    recall = mean(len(answers & set(ranked)) / len(answers) for answers, ranked in results)
    reciprocal = mean(reciprocal_rank(answers, ranked) for answers, ranked in results)
    print(f"{name}: recall@10 {100 * recall:.1f}, mean reciprocal rank {reciprocal:.3f}")


def search_memd(memd, mode, text):
    return [hit["native_id"] for hit in memd.hits(text, mode=mode)]


def context_has_answer(memd, question):
    hits = memd.call("context", query=question["question"])["hits"]
    return any(hit["native_id"] in question["answers"] for hit in hits)


def copy_homes(folders, home):
    for folder in folders:
        shutil.copytree(folder, home.path, dirs_exist_ok=True, copy_function=shutil.copyfile)


def measure(memd, questions_file, modes):
    questions = [json.loads(line) for line in questions_file.read_text().splitlines()]
    messages = list(every_message(memd))
    answers = set().union(*(question["answers"] for question in questions))
    if missing := answers - {message["native_id"] for message in messages}:
        sys.exit(f"{len(missing)} of the answering messages are not in these transcripts.")
    if "hybrid" in modes and not memd.settle()["semantic"]:
        sys.exit("The embedding model is not in use. Try --no-model.")
    print(f"{len(questions)} questions, {len(messages):,} messages")
    report("SQLite FTS5", questions, fts5(messages))
    for mode in modes:
        report(f"memd, {mode}", questions, partial(search_memd, memd, mode))
    answered = [question for question in questions if context_has_answer(memd, question)]
    print(f"context holds an answer for {len(answered) / len(questions):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--work", action="store_true", help="ask the questions about the six histories")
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
            is_empty = not memd.sessions()
            if is_empty and options.work:
                copy_homes(filter(Path.is_dir, options.transcripts.iterdir()), home)
            elif is_empty:
                copy_homes([options.transcripts / agent for agent in AGENTS], home)
                memd.call("sources.add", path=str(home / "aider"))
            questions_file = WORK_QUESTIONS if options.work else QUESTIONS
            measure(memd, questions_file, ["keyword"] if options.no_model else ["keyword", "hybrid"])
        finally:
            memd.stop()


if __name__ == "__main__":
    main()
