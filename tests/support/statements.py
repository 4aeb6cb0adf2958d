"""Put the labelled statements to memd, each as a new person."""

import json

from tests.support.folders import DATA


def trials(memd, name):
    """Return for each kind of case a list of (was it right, what was said, what was kept)."""
    cases = json.loads((DATA / f"statements-{name}.json").read_text())
    asked = [("keep", [c["say"]], [c["holds"]], None) for c in cases["keep"]]
    asked += [("skip", [say], [], None) for say in cases["skip"]]
    asked += [("replace", [c["first"], c["then"]], [c["now"]], c["old"]) for c in cases["replace"]]
    asked += [("coexist", [c["first"], c["then"]], c["holds"], None) for c in cases["coexist"]]
    for number, (_, said, _, _) in enumerate(asked):
        turns = [{"role": "user", "text": text, "time": f"2026-0{n + 1}-01T10:00:00Z"} for n, text in enumerate(said)]
        memd.call("turns.save", session="chat", actor=str(number), project="/home/dev/api", messages=turns)
    memd.settle()
    results = {}
    for number, (kind, said, holds, old) in enumerate(asked):
        kept = [memory["text"] for memory in memd.call("memories.list", actor=str(number))["memories"]]
        joined = " | ".join(kept).lower()
        right = (
            all(each.lower() in joined for each in holds) and not (old and old.lower() in joined) if holds else not kept
        )
        if kind == "replace" and right:  # It counts only if the first was kept, and then became history.
            revisions = [
                memd.call("memories.history", id=m["id"])
                for m in memd.call("memories.list", actor=str(number))["memories"]
            ]
            right = old.lower() in json.dumps(revisions, ensure_ascii=False).lower()
        results.setdefault(kind, []).append((right, said, kept))
    return results
