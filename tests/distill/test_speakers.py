"""What a program passed to an agent is nobody's memory beyond its project, until someone says who spoke."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from memd import claims
from memd.errors import Denied
from tests.support.homes import API
from tests.support.machines import sync
from tests.support.writers import Claude, append

OTHER = "/home/dev/other"
CARLA = "My name is Carla Ruiz and I live in Porto."


def strands(folder, text, name="ticket-42", number=0):
    session = folder / f"session_{name}"
    at = {"created_at": "2026-09-01T10:00:00+00:00"}
    if not session.exists():
        append(session / "session.json", {"session_id": name, **at})
    message = {"message": {"role": "user", "content": [{"text": text}]}, "message_id": number, **at}
    return append(session / f"agents/agent_support/messages/message_{number}.json", message)


def cloudflare(project, name, text, id="m1"):
    path = project / f".wrangler/state/v3/do/starter-Chat/{'a' * 64}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    message = json.dumps({"role": "user", "parts": [{"type": "text", "text": text}]})
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS __miniflare_do_name AS SELECT ? AS name", (name,))
        db.execute("CREATE TABLE IF NOT EXISTS cf_ai_chat_agent_messages (id, message, created_at)")
        db.execute("INSERT INTO cf_ai_chat_agent_messages VALUES (?, ?, '2026-03-01 10:00:00')", (id, message))


def recalled(memd, project=OTHER, **params):
    """Return the brief, and what a question about Carla recalls."""
    return memd.context(project=project, **params) + memd.context(
        "does Carla Ruiz live in Porto", project=project, **params
    )


@pytest.fixture
def bot(home):
    folder = home / "bot/sessions"
    folder.mkdir(parents=True)
    return folder


def test_a_programs_prompt_with_no_project_is_searchable_and_told_to_no_one(memd, home):
    strands(home.tmp / "strands/sessions", CARLA)
    assert memd.known(state="all") == []
    assert memd.hits("Carla")
    assert recalled(memd) + recalled(memd, project=None) == ""


@pytest.mark.parametrize("way", ["sdk", "strands", "cloudflare", "socket"])
@pytest.mark.long_cases
def test_a_programs_prompt_counts_only_in_its_own_project(memd, home, bot, way):
    project = str(bot.parent)
    if way == "sdk":
        Claude(home, project, entrypoint="sdk-py").user(CARLA)
    elif way == "strands":
        strands(bot, CARLA)
        memd.call("sources.add", path=str(bot))
    elif way == "cloudflare":
        cloudflare(bot.parent, "owner", CARLA)
        memd.call("sources.add", path=project)
    else:
        memd.save(CARLA, project=project, scripted=True)
    assert {memory["project"] for memory in memd.memories()} == {project}
    assert "Carla" in recalled(memd, project)
    assert recalled(memd) + recalled(memd, project=None) == ""


def test_a_programs_prompt_changes_nothing_that_holds_everywhere(memd):
    memd.save("I live in Lyon.", session="own", scripted=True, actor="owner", time="2025-01-01T10:00:00Z")
    memd.save("I moved to Porto.", session="customer", scripted=True, project=API)
    assert "Lyon" in memd.context(project=OTHER)
    assert "Porto" not in memd.context(project=OTHER)


@pytest.mark.parametrize("way", ["claim", "watch", "caller"])
def test_a_programs_prompt_holds_everywhere_once_the_owner_is_named(memd, home, bot, way):
    if way == "claim":
        chat = Claude(home, entrypoint="sdk-py")
        memd.settle()
        claims.claim(claims.folder(str(home.data)), "claude", chat.id, "owner")
        chat.user("I live in Porto.")
    elif way == "watch":
        strands(bot, "I live in Porto.")
        memd.call("sources.add", path=str(bot))
        assert memd.context(project=OTHER) == ""
        memd.call("sources.add", path=str(bot), actor="owner")
    else:
        memd.save("I live in Porto.", project=API, scripted=True, actor="owner")
    assert [(memory["text"], memory["project"]) for memory in memd.memories()] == [("I live in Porto.", None)]


@pytest.mark.parametrize("files", ["there", "deleted"])
@pytest.mark.long_cases
def test_naming_the_actor_later_moves_what_was_read(memd, bot, files):
    strands(bot, CARLA)
    memd.call("sources.add", path=str(bot))
    memd.settle()
    if files == "deleted":
        shutil.rmtree(bot / "session_ticket-42")
    for actor in ("karla", "carla", "karla", "carla"):
        memd.call("sources.add", path=str(bot), actor=actor)
        assert [session["actor"] for session in memd.sessions()] == [actor]
        assert {(memory["actor"], memory["project"]) for memory in memd.memories(state="all")} == {(actor, None)}
    assert memd.said() == [("user", CARLA)]
    assert "Carla" in recalled(memd, actor="carla")
    assert recalled(memd, str(bot.parent)) == ""


def test_naming_the_actor_of_a_default_folder_moves_it_and_unwatching_does_not_move_it_back(memd, home):
    folder = home.tmp / "strands/sessions"
    strands(folder, CARLA)
    memd.settle()
    memd.call("sources.add", path=str(folder), actor="carla")
    memd.settle()
    memd.call("sources.remove", path=str(folder))
    assert [session["actor"] for session in memd.sessions()] == ["carla"]


def test_a_move_brings_back_nothing_forgotten_and_keeps_an_edit(memd, bot):
    strands(bot, "I live in Porto.")
    strands(bot, "The osprey parcel is mine.", number=1)
    memd.call("sources.add", path=str(bot))
    memd.settle()
    memd.call("forget", message=memd.hits("osprey")[0]["id"])
    memd.edit(*memd.memories(), text="Lives in Porto, Portugal.", pinned=True)
    memd.call("sources.add", path=str(bot), actor="carla")
    assert [(memory["actor"], memory["text"], memory["pinned"]) for memory in memd.memories()] == [
        ("carla", "Lives in Porto, Portugal.", True)
    ]
    assert memd.hits("osprey") == []


def test_a_move_reaches_the_peers_and_outlasts_an_older_backup(stores):
    here, there, _ = stores
    folder = here.home / "bot/sessions"
    strands(folder, CARLA)
    here.call("sources.add", path=str(folder))
    backup = here.call("backup", path=str(here.home / "older.duckdb"))["path"]
    sync(here, there)
    here.call("sources.add", path=str(folder), actor="carla")
    sync(here, there)
    here.call("restore", path=backup)
    for store in (here, there):
        assert [session["actor"] for session in store.sessions()] == ["carla"]
        assert {memory["actor"] for memory in store.memories(state="all")} == {"carla"}


@pytest.mark.parametrize("project", [API, None])
@pytest.mark.long_cases
def test_a_customers_fact_in_an_older_export_stops_holding_everywhere(memd, project):
    memd.save("I live in Porto.", project=project, scripted=True, actor="owner")
    rows = memd.call("export")["rows"]
    sessions = [row for row in rows if row["type"] == "session"]
    for row in sessions:
        del row["speaker"]
        row["path"] = "/srv/sessions/message_0.json"
    memd.stop()
    shutil.rmtree(memd.home.data)
    memd.call("import", rows=rows)
    (memory,) = memd.memories(state="all")
    assert (memory["project"], memory["state"]) == (project, "active" if project else "archived")
    assert recalled(memd) == ""


def test_two_projects_with_one_instance_name_keep_their_sessions_apart(memd, home):
    for name, text in (("shop", "the walrus order is late"), ("copy", "the heron invoice is wrong")):
        cloudflare(home / name, "default", text)
    memd.call("sources.add", path=str(home.path))
    memd.settle()
    cloudflare(home / "copy", "default", "the heron is paid", id="m2")
    cloudflare(home / "shop", "default", "the walrus has come", id="m2")
    memd.call("reindex")
    for word, name in (("walrus", "shop"), ("heron", "copy")):
        assert [hit["project"] for hit in memd.hits(word)] == [str(home / name)] * 2


def test_a_cloudflare_project_that_is_moved_keeps_its_session(memd, home):
    cloudflare(home / "shop", "default", "the walrus order is late")
    memd.call("sources.add", path=str(home.path))
    memd.settle()
    (home / "shop").rename(home / "store")
    assert [session["project"] for session in memd.sessions()] == [str(home / "store")]


def test_what_an_editor_passes_on_is_the_owners(memd, home):
    Claude(home, entrypoint="claude-vscode", promptSource="sdk").user("I live in Porto.")
    assert "Porto" in memd.context(project=OTHER)


def test_a_session_store_with_no_actor_makes_no_one_the_speaker_and_refuses_a_customers_entries(memd):
    def put(message):
        key = "chat/scopes/agent/default/snapshots/snapshot_latest.json"
        snapshot = json.dumps({"data": {"messages": [{"role": "user", "content": [{"text": CARLA}], **message}]}})
        memd.call("records.put", agent="strands", space="s", key=key, entries=[{"data": snapshot}], project=API)

    with pytest.raises(Denied, match="same actor"):
        put({"metadata": {"custom": {"memd": {"actor": "carla"}}}})
    put({})
    assert memd.hits("Carla")
    assert recalled(memd) == ""


def test_naming_a_folder_names_the_watched_folders_in_it(memd, bot):
    memd.call("sources.add", path=str(bot))
    memd.call("sources.add", path=str(bot.parent), actor="carla")
    strands(bot, CARLA)
    assert [session["actor"] for session in memd.sessions()] == ["carla"]


def test_a_moved_session_is_not_doubled_in_a_store_that_imports_it(stores):
    here, there, _ = stores
    folder = here.home / "bot/sessions"
    strands(folder, CARLA)
    for actor in (None, "carla"):
        here.call("sources.add", path=str(folder), actor=actor)
        here.settle()
    there.call("import", rows=here.call("export")["rows"])
    there.call("sources.add", path=str(folder), actor="carla")
    assert len(there.sessions()) == 1
