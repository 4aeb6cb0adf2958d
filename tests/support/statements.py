"""Say the labelled statements of tests/data to memd, each as a new actor, and judge what it remembers."""

import json
from typing import NamedTuple

from tests.support.folders import DATA
from tests.support.homes import API


class Case(NamedTuple):
    """What one actor says, the phrases that their memories must then hold, and any value that has been replaced."""

    kind: str
    said: list[str]
    holds: list[str]
    replaced: str | None = None


class Trial(NamedTuple):
    """How one case went. `kept` has the texts of the actor's memories."""

    is_right: bool
    said: list[str]
    kept: list[str]


def trials(memd, name):
    """Try each case of tests/data/statements-NAME.json, and return a list of Trials for each kind of case."""
    cases = _load_cases(name)
    for number, case in enumerate(cases):
        turns = [
            {"role": "user", "text": text, "time": f"2026-{month:02}-01T10:00:00Z"}
            for month, text in enumerate(case.said, start=1)
        ]
        memd.call("turns.save", session="chat", actor=str(number), project=API, messages=turns)
    memd.settle()
    results = {}
    for number, case in enumerate(cases):
        memories = memd.call("memories.list", actor=str(number))["memories"]
        trial = Trial(_is_right(memd, case, memories), case.said, [memory["text"] for memory in memories])
        results.setdefault(case.kind, []).append(trial)
    return results


def _load_cases(name):
    labelled = json.loads((DATA / f"statements-{name}.json").read_text())
    cases = [Case("keep", [row["say"]], [row["holds"]]) for row in labelled["keep"]]
    cases += [Case("skip", [text], []) for text in labelled["skip"]]
    cases += [Case("replace", [row["first"], row["then"]], [row["now"]], row["old"]) for row in labelled["replace"]]
    cases += [Case("coexist", [row["first"], row["then"]], row["holds"]) for row in labelled["coexist"]]
    return cases


def _is_right(memd, case, memories):
    if not case.holds:
        return not memories
    current = " | ".join(memory["text"] for memory in memories).lower()
    if not all(phrase.lower() in current for phrase in case.holds):
        return False
    if not case.replaced:
        return True
    # A replacement counts only if the first value was kept, and then became history.
    histories = [memd.call("memories.history", id=memory["id"]) for memory in memories]
    old = case.replaced.lower()
    return old not in current and old in json.dumps(histories, ensure_ascii=False).lower()
