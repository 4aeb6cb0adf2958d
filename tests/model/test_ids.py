"""Stored data holds these ids. Each value is what the first release computed, and none may ever be changed."""

import json
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from memd.memories.statement_ids import statement_id
from memd.model.ids import make_id, show_id
from memd.model.memories import BY_DISTILLER, Revision
from memd.store.fingerprint import holds
from memd.store.rows import digest_of
from tests.support.folders import DATA
from tests.support.writers import Codex, append

UUID = "00000000-0000-4000-8000-000000000001"
TEXTS = {
    "plain": "Die Brücke 東京 cafe\u0301\r\n\x1b[1mbold\x1b[0m",
    "a secret that the first release redacted": "export DB_PASSWORD=q7Lm2Xv9Rt4B",
    "a secret that it kept": "Cookie: session=q7Lm2Xv9Rt4Bz8Kc1Np6\nMy card is 4111 1111 1111 1111",
    "recall": "before <memd-recall>\n- [a] b\n</memd-recall> after",
    "cut": "line of output\n" * 70_000,
}
REVISION = Revision(
    id=1,
    memory=1,
    basis=1,
    parents="",
    actor="owner",
    project="/home/dev/api",
    kind="fact",
    text="",
    state="active",
    pinned=False,
    origin="distilled",
    standing=BY_DISTILLER,
    time=0,
    written=0,
)
STORED_FINGERPRINT = (1256386, 14, "acf10fba9295e02041d17578c034c30c:d11fc599f436fac9752607541487a49d")
"""Of "Project Osprey"."""


def save_turn(memd, home, text):
    memd.save(text, time="2026-03-01T10:00:00Z")


def save_tool_output(memd, home, text):
    memd.save(text, role="tool", time="2026-03-01T10:00:00Z")


def write_claude(memd, home, text):
    line = {"type": "user", "uuid": UUID, "sessionId": UUID, "message": {"content": text}}
    append(home / f".claude/projects/-api/{UUID}.jsonl", line)


def write_codex(memd, home, text):
    Codex(home, id=UUID).write("event_msg", {"type": "user_message", "message": text})


def write_cursor(memd, home, text):
    line = {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}
    append(home / f".cursor/projects/home-dev-api/agent-transcripts/{UUID}/{UUID}.jsonl", line)


def write_pi(memd, home, text):
    entry = {"type": "message", "timestamp": 1_780_000_000, "message": {"role": "user", "content": text}}
    append(home / f".pi/agent/sessions/--api--/2026_{UUID}.jsonl", {"type": "session", "id": UUID}, entry)


def put_strands_snapshot(memd, home, text):
    snapshot = json.dumps({"data": {"messages": [{"role": "user", "content": [{"text": text}]}]}})
    key = "chat/scopes/agent/default/snapshots/snapshot_latest.json"
    memd.call("records.put", agent="strands", space="s", key=key, entries=[{"data": snapshot}], replace=True)


def write_cloudflare(memd, home, text):
    path = home / f"shop/.wrangler/state/v3/do/starter-Chat/{'a' * 64}.sqlite"
    path.parent.mkdir(parents=True)
    message = json.dumps({"role": "user", "parts": [{"type": "text", "text": text}]})
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE cf_ai_chat_agent_messages (id, message, created_at)")
        db.execute("INSERT INTO cf_ai_chat_agent_messages VALUES ('m1', ?, '2026-03-01 10:00:00')", (message,))
    memd.call("sources.add", path=str(home / "shop"))


WRITERS = {
    save_turn: "5aa0fff97432fb5b",
    save_tool_output: "90dd94dcda49463c",
    write_claude: "d56fd634b67e25f3",
    write_codex: "13fe73f6fee3ff02",
    write_cursor: "b1d29d957356c5b8",
    write_pi: "73ff04778b0e091f",
    put_strands_snapshot: "68977b5d7c84d6a0",
    write_cloudflare: "d0e288247312ab47",
}


def test_the_formula_for_ids_never_changes():
    assert make_id("session", "claude", "owner", "", "é") == 0x58432877D958AAE5


@pytest.mark.parametrize("write", WRITERS)
def test_the_ids_of_sessions_and_messages_never_change(memd, home, write):
    ids = []
    for text in TEXTS.values():
        write(memd, home, text)
        (session,) = memd.sessions()
        messages = memd.call("sessions.get", id=session["id"])["messages"]
        ids += [session["id"], *(message["id"] for message in messages)]
        if write in (write_claude, write_cloudflare):  # Their ids do not depend on the text.
            break
    assert show_id(make_id(*ids)) == WRITERS[write]


@pytest.mark.parametrize(
    ("text", "id"),
    [
        ("We always use pnpm in this repo.", "3e221c3115b461a1"),
        ("Use pnpm instead of npm, because it's faster.", "3e221c3115b461a1"),
        ("Don't deploy on Fridays!", "e6b49fda24cc07ea"),
        ("Zed is now my editor.", "3256268b72d12b69"),
        ("Ich wohne in Köln.", "dbe0fe26328e0834"),
        ("We do.", "f320d67795045575"),
    ],
)
def test_the_id_of_a_statement_never_changes(text, id):
    assert show_id(statement_id(replace(REVISION, text=text))) == id


def test_the_ids_of_many_statements_never_change():
    texts = json.loads((DATA / "pinned-statements.json").read_text())
    ids = [show_id(statement_id(replace(REVISION, text=text))) for text in texts]
    assert show_id(make_id(*ids)) == "4227e02a699ec764"


def test_the_digest_of_a_message_never_changes():
    assert show_id(digest_of("user", "Die Brücke".encode())) == "4b32ceb18000000b"


def test_a_stored_fingerprint_still_finds_its_text():
    assert holds(b"It is Project Osprey, they said.", [STORED_FINGERPRINT])


def test_a_stored_fingerprint_finds_no_other_text():
    assert not holds(b"It is Project Heron, they said.", [STORED_FINGERPRINT])
