"""Store and fetch the lines of Claude sessions as raw entries."""

import json

WHERE = {"agent": "claude", "space": "default"}


def put(memd, chat, *records, **whose):
    """Store records as the entries of a Claude session, and return how many were new."""
    entries = [{"id": record.get("uuid"), "data": json.dumps(record)} for record in records]
    key = f".claude/projects/p/{chat.id}.jsonl"
    return memd.call("records.put", key=key, entries=entries, session=chat.id, **WHERE, **whose)["count"]


def held(memd, **whose):
    """Return the records under all of an actor's keys."""
    records = []
    for listed in memd.call("records.list", **WHERE, **whose)["keys"]:
        entries = memd.call("records.get", key=listed["key"], **WHERE, **whose)["entries"]
        records += [json.loads(entry["data"]) for entry in entries]
    return records
