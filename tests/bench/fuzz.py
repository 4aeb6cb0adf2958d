"""Fuzz the parsers, the query reader, the redactor and the socket's framing, one after another.

Run it with: uv run --with atheris python tests/bench/fuzz.py [TARGET ...] [--seconds 120]
A target goes on after a failure. The first input of each distinct one is left in .pytest_cache/fuzz.

Each target is a function that returns a check of one input, and the inputs to start from. Its docstring says what must
hold. An error other than one of memd's own is a failure in any target.
"""

import argparse
import json
import os
import random
import re
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from threading import Thread

import atheris
import msgspec

with atheris.instrument_imports(include=["memd_plugins", "memd"]):
    import samples

    from memd import protocol
    from memd.cli import import_, import_files
    from memd.connect.settings import SettingsFile
    from memd.errors import MemdError
    from memd.ingest.registry import SourceRegistry
    from memd.model.cursor import Cursor
    from memd.model.messages import SessionRow
    from memd.recall import query
    from memd.runtime import config
    from memd.server.clients import Clients
    from memd.server.connection import Connection
    from memd.sync import invite
    from memd.system.paths import Paths
    from memd.system.projects import project_of
    from memd.text.clean import sanitize
    from memd.text.redact import GENERATIONS, redact
    from memd.text.redact.finder import HOLE
    from memd.text.redact.first_rules import RULES
    from tests.support.homes import Home, isolate
    from tests.support.in_process import InProcess

    REGISTRY = SourceRegistry()

FOUND = samples.KEPT.with_name("fuzz")
ODD = [None, True, 0, -1, 2**63, 10**400, 1e308, float("nan"), "", " ", "\ud83d", "\0", "/", "..", "9999-12-31", [], {}]
ODD += [[None], [[]], [{}], {"": None}, "0001-01-01", "f" * 16, "{" * 2000, '{"a":' * 2000, "/a" * 3000]
INTERNAL_ERROR = -32603
SECRET = "ghp_" + "aB3dE6gH9" * 4


def plugin(agent, home):
    """No record sinks its file, and what comes out can be stored."""
    known = samples.samples(agent)[:256]

    def check(data):
        sample = known[data[0] % len(known)]
        rows, cursor = samples.read(sample, data[1:], home.path, REGISTRY)
        is_one_record = sample["path"].endswith(".json")
        assert is_one_record or "expected shape" not in cursor.failure, cursor.failure
        msgspec.msgpack.decode(msgspec.msgpack.encode(rows), type=list[SessionRow])
        msgspec.json.decode(msgspec.json.encode(cursor), type=Cursor)
        for row in rows:
            project_of(row.cwd or "", str(home.path))

    return check, [bytes([number]) + sample["text"].encode() for number, sample in enumerate(known)]


def importers(home):
    memd = InProcess(home)
    memd.save("I live in Lyon.", "Always use tabs.", project="/p")
    memd.call("records.put", agent="a", space="s", key="k", entries=[{"data": "one"}])
    memd.call("forget", text="tabs")
    mem0 = "CREATE TABLE history (memory_id, new_memory, event, created_at, is_deleted)"
    files = {
        "export.jsonl": "\n".join(map(json.dumps, memd.call("export")["rows"])),
        "notes.md": "---\na\n---\n# Actor `a`, project `/p`\n## Never\n- [x] one <!-- 2026-01-01 pinned -->\n  1. two",
        ".agent/memory/a.md": "# Preferences\n- one\ntwo",
        ".agent/memory/a.json": '[{"content": "one", "createdAt": "2026-01-01"}]',
        "history.db": '["history", "1", "one", "ADD", "2026-01-01", 0]\n["history", "1", null, "DELETE", 5, 1]',
    }

    def check(data):
        path = home / list(files)[data[0] % len(files)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if path.suffix == ".db":
            samples.write_database(path, mem0, data[1:])
        else:
            path.write_bytes(data[1:])
        for batch in import_.split_into_batches(import_files.read_rows(str(path), {}, [])):
            memd.call("import", rows=json.loads(json.dumps([row for _, row in batch])))

    return check, [bytes([number]) + text.encode() for number, text in enumerate(files.values())]


def editor(path, seeds):
    """An edit is made or refused, and can be undone exactly."""

    def check(data):
        path.write_bytes(data)
        settings = SettingsFile(path)
        before = settings.text
        settings.get(["servers", "memd"], dict)
        settings.put(["servers", "memd"], {"command": "memd", "args": ["mcp"]})
        assert settings.data["servers"]["memd"]["args"] == ["mcp"]
        settings.remove(["servers", "memd"])
        settings.undo(list(settings.splices))
        assert settings.text == before

    return check, [seed.encode() for seed in seeds]


def jsonc(home):
    seeds = ['{"a": [1, 2.5e3, null], // b\r\n "servers": {"x": {}, /* c */},}', '{"servers": {"memd": {"args": 1}}}']
    return editor(home / "a.json", seeds)


def toml(home):
    seeds = ['a = """\nb"""\n[servers.x] # c\nd = [\n1]\n[[e]]', 'servers = {memd = {a = 1}}\n"b".c = 2026-01-01']
    return editor(home / "a.toml", [*seeds, "[servers]\r\nmemd.command = 'x'\r\n[servers.memd.env]\r\na = nan"])


def settings(home):
    def check(data):
        home.configure(data)
        config.load(Paths()).exclude.covers("claude", "/home/dev/api")

    text = b"[exclude]\nprojects = ['~/a*', 'b']\n[embeddings]\nmodel = './m'\n[http]\nhosts = ['http://a:1']\nport = 1"
    return check, [text, b"sync = {share = 'all', local_projects = ['/a']}"]


def invites(_):
    def check(data):
        parsed = invite.parse(data.decode(errors="surrogateescape"))
        assert invite.parse(str(parsed)) == parsed

    return check, [str(invite.Invite("ab" * 32, b"s" * 16, 1, ["10.0.0.1"] * n)).encode() for n in (0, 4)]


def queries(home):
    """No text is an error."""
    text = 'C++ "a/b.py don\'t" --force parseHTTPResponse 数据库迁移 “İß ǅ” हिन्दी ﬁ½'
    memd = InProcess(home)
    memd.save(text, "I live in Lyon.")

    def check(data):
        asked = data.decode(errors="replace")
        query.parse(asked).is_met_by(asked)
        memd.call("search", query=asked, prefix=len(data) % 2 == 0)
        if len(data) % 4 == 0:
            memd.call("context", query=asked)

    return check, [word.encode() for word in (text, *text.split())]


def redactor(_):
    def check(data):
        text = data.decode(errors="surrogateescape")
        stored = sanitize(f"{text} {SECRET} {text}", 200 + 8 * data[0])
        assert SECRET[4:].encode() not in stored.encode()
        redacted = redact(data.decode(errors="replace"))
        assert redact(redacted) == redacted

    seeds = ["password = 'hunter2!x'", "https://a:b3x9@c", "<memd-recall>\n- [a] b</memd-recall>", "\x1b[31mé\x1b]a\7"]
    seeds += [rule.sample.replace(HOLE, rule.secret) for rule in GENERATIONS[1].rules]
    seeds += [re.sub(r"\(\?\w*:?|\\b|[()]", "", rule.pattern) for rule in RULES]
    return check, [seed.encode() for seed in seeds]


def framing(home):
    """Whatever is sent, the replies are JSON-RPC, none is an internal error, and the next call is answered."""
    memd = InProcess(home)
    session = memd.save("I live in Lyon.")
    memory = memd.call("memories.add", text="Use tabs.")
    # What reaches beyond the scratch home is left out.
    methods = [name for name in protocol.OPERATIONS if not name.startswith(("peers.", "sources.", "reindex"))]
    values = {"id": memory["id"], "revision": memory["revision"], "session": session["id"], "limit": 5, "rows": []}
    values |= {"messages": [{"role": "user", "text": "a", "time": "2026-01-01"}], "entries": [{"data": "a", "id": "1"}]}
    values |= {"occasion": "start", "since": "7d", "until": "2026-03", "budget": 500, "start": -1, "cursor": "1-1"}

    def call(_grant, method, params):
        return memd.call(method, **params) if method in methods and params.keys().isdisjoint(["self", "method"]) else {}

    def check(data):
        ours, theirs = socket.socketpair()
        serving = Connection(theirs, Clients(), call, None)
        Thread(target=lambda: (serving.serve(), serving.close()), daemon=True).start()
        with ours:
            ours.sendall(data + b'\n{"jsonrpc": "2.0", "id": "last", "method": "none"}\n')
            ours.shutdown(socket.SHUT_WR)
            lines = [json.loads(line) for line in ours.makefile("rb")]
        for line in lines:
            batch = line if isinstance(line, list) else [line]
            for reply in batch:
                assert reply.get("error", {}).get("code") != INTERNAL_ERROR, reply["error"]["message"]
        assert lines[-1]["id"] == "last"

    def request(method, optional):
        shape = protocol.OPERATIONS[method].params
        names = [name for name in shape.__annotations__ if name in shape.__required_keys__ or name in optional]
        params = {name: values.get(name, "word") for name in names}
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()

    extras = ([], ["query", "since", "until", "limit", "project", "budget", "start"], ["cursor", "text", "prefix"])
    return check, [*{request(name, extra) for name in methods for extra in extras}, b"[%s]" % request("status", [])]


TARGETS = {agent: lambda home, agent=agent: plugin(agent, home) for agent in REGISTRY.sources}
TARGETS |= {
    target.__name__: target for target in (importers, jsonc, toml, settings, invites, queries, redactor, framing)
}


def mutate(data, most, seed):
    """Changing bytes nearly always breaks JSON, so most changes are made to one value in it."""
    pick = random.Random(seed)
    lines = data.split(b"\n")
    number = pick.randrange(len(lines))
    starts_with_choice = number == 0 and lines[0][1:2] in (b"{", b"[")  # The byte that chooses the sample.
    head = 1 if starts_with_choice else 0
    if pick.random() < 0.7:
        with suppress(ValueError, RecursionError):
            lines[number] = lines[number][:head] + json.dumps(changed(json.loads(lines[number][head:]), pick)).encode()
            return b"\n".join(lines)[:most]
    return atheris.Mutate(data, most)


def changed(value, pick):
    """Return a JSON value with one thing inside it removed, mutated or replaced by something odd."""
    if isinstance(value, dict | list) and value and pick.random() < 0.9:
        key = pick.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if pick.random() < 0.1:
            del value[key]
        else:
            value[key] = changed(value[key], pick)
        return value
    if isinstance(value, str) and value.startswith("{") and pick.random() < 0.8:
        return json.dumps(changed(json.loads(value), pick))
    if isinstance(value, str) and pick.random() < 0.3:
        return atheris.Mutate(value.encode(errors="replace"), len(value) + 50).decode(errors="surrogateescape")
    return pick.choice(ODD)


def fuzz(name, seconds, root):
    """Fuzz one target in this process, which libFuzzer ends."""
    os.dup2(os.open(root / "log", os.O_WRONLY | os.O_CREAT), 2)
    home = Home(root)
    isolate(home, str(root / "models"))
    check, seeds = TARGETS[name](home)
    corpus = root / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    seen = set()

    def try_input(data):
        try:
            if data:
                check(data)
        except MemdError as error:
            assert name != "queries" or "longer than" in str(error)
        except BaseException as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            failure = f"{error!r:.100} at {Path(frame.filename).name}:{frame.lineno}"
            if failure not in seen:
                seen.add(failure)
                kept = FOUND / f"{name}-{len(seen)}"
                kept.write_bytes(data)
                print(f"  {kept.name}: {failure}", flush=True)

    options = [f"-max_total_time={seconds}", "-max_len=32000", "-timeout=60", f"-artifact_prefix={FOUND}/{name}-"]
    atheris.Setup([sys.argv[0], *options, str(corpus)], try_input, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=120)
    options = parser.parse_args()
    os.nice(19)
    FOUND.mkdir(parents=True, exist_ok=True)
    for name in options.targets or TARGETS:
        with tempfile.TemporaryDirectory(dir="/tmp") as root:
            child = get_context("fork").Process(target=fuzz, args=(name, options.seconds, Path(root)))
            child.start()  # libFuzzer ends the process that it runs in.
            child.join()
            log = Path(root, "log").read_text(errors="replace")
        print(f"{name}: {(re.findall('Done .*', log) or [log[-2000:]])[-1]}", flush=True)


if __name__ == "__main__":
    main()
