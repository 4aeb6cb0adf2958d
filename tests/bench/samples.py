"""Samples of every agent's files, taken from what the source plugins' tests write, and a way to read them again."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from memd.entries import reader as entry_reader
from memd.ingest import reader
from memd.ingest.attribution import Attribution
from memd.ingest.registry import SourceRegistry
from memd.model.cursor import Cursor
from tests.support.folders import ROOT

KEPT = ROOT / ".pytest_cache/samples.jsonl"
_MOST_BYTES = 30_000


def samples(agent):
    """Return an agent's samples. The first call runs the tests that write them.

    Each has a `path` and a `text`. A database has a `schema` too, and its text is a JSON list for each row.
    """
    if agent == "agentcore":
        return [_events()]
    if not KEPT.exists():
        command = [sys.executable, "-m", "pytest", "-n0", "-p", "samples", ROOT / "tests/plugins/sources"]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "tests/bench")}, check=True)
    return [sample for sample in map(json.loads, KEPT.read_text().splitlines()) if sample["agent"] == agent]


def read(sample, content, folder, registry):
    """Put *content* in the sample's place under *folder*, and return the rows and the cursor that come of it."""
    cursor = Cursor("", agent=sample["agent"])
    path = folder / sample["path"]
    if sample["agent"] == "agentcore":
        entries = content.split(b"\n")
        rows = entry_reader.EntryReader(registry).read(
            "agentcore", Attribution(), "s", sample["path"], entries, anew=True
        )
        return rows, cursor
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if sample["schema"]:
        write_database(path, sample["schema"], content)
    else:
        path.write_bytes(content)
    reading = reader.read(reader.Job(str(path), Attribution(), None, cursor), registry)
    return reading.sessions, reading.cursor


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """After each test, keep every small transcript that it has written."""
    result = yield
    root = item.funcargs["home"].root
    registry = SourceRegistry()
    KEPT.parent.mkdir(exist_ok=True)
    with KEPT.open("a") as kept:
        for path in root.rglob("*"):
            agent = registry.agent_for_path(str(path)) if path.is_file() else None
            if agent:
                with suppress(UnicodeDecodeError, sqlite3.Error):
                    schema, text = _dumped(path) if path.read_bytes()[:6] == b"SQLite" else ("", path.read_text())
                    sample = {"agent": agent, "path": str(path.relative_to(root)), "schema": schema, "text": text}
                    if len(text) < _MOST_BYTES:
                        print(json.dumps(sample), file=kept)
    return result


def _dumped(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = [[name, *row] for name, _ in tables for row in db.execute(f"SELECT * FROM {name}")]
    lines = [json.dumps(row, default=lambda raw: raw.decode("latin-1")) for row in rows]
    return ";".join(sql for _, sql in tables), "\n".join(lines)


def write_database(path, schema, content):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN; {schema}")
        for line in content.split(b"\n"):
            with suppress(ValueError, TypeError, OverflowError, RecursionError, sqlite3.Error):
                table, *values = json.loads(line)
                values = [json.dumps(value) if isinstance(value, dict | list) else value for value in values]
                db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
        db.commit()


def _events():
    blocks = [{"text": "hi"}, {"toolUse": {"name": "a", "input": {}}}, {"toolResult": {"content": [{"json": 1}]}}]
    call = {"id": "1", "function": {"name": "a", "arguments": "{}"}}
    texts = [
        "plain words",
        json.dumps({"message": {"role": "user", "content": blocks, "tracking_id": "t"}}),
        json.dumps({"role": "user", "content": "hi", "tool_calls": [call]}),
    ]
    payloads = [{"conversational": {"role": "USER", "content": {"text": text}}} for text in texts]
    payloads += [{"blob": json.dumps([texts[1], "user"])}, {"json": {"content": {"a": "b"}}}]
    event = {"sessionId": "s", "memoryId": "m", "eventId": "e", "eventTimestamp": 1772359200}
    text = "\n".join(json.dumps(event | {"payload": [payload]}) for payload in payloads)
    return {"agent": "agentcore", "path": "agentcore-events/s", "schema": "", "text": text}
