"""`[exclude]`, `sync.local_projects` and a pause hold, by whatever way something arrives."""

import json
import uuid
from hashlib import sha256

import pytest
from strands import Agent
from strands.session import SnapshotSessionManager

from memd.errors import Denied, Invalid, NotFound
from memd.runtime import config
from memd.system.paths import Paths
from memd_plugins.claude_sdk import MemdSessionStore
from memd_plugins.strands_agents import MemdStorage
from tests.support.homes import API
from tests.support.machines import held, put, sync
from tests.support.scripted_model import ScriptedModel
from tests.support.writers import Claude, Codex, Gemini, append

ACME = "/home/dev/clients/acme"
MERGER = "The Acme merger closes on 4 May."


def exclude(home, *patterns, table="exclude", key="projects"):
    home.configure(f"[{table}]\n{key} = {json.dumps(patterns or ['/home/dev/clients/*'])}")


def stored(memd):
    return json.dumps(memd.call("export")["rows"])


def cursor_log(home, slug, text):
    name = uuid.uuid4()
    line = {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}
    append(home / f".cursor/projects/{slug}/agent-transcripts/{name}/{name}.jsonl", line)


def gemini_chat(home, folder, text):
    digest = sha256(str(folder).encode()).hexdigest()
    Gemini(home, digest, digest).say("user", text)


def visit_acme(home):
    chat = Claude(home, "/home/dev").user("go to the client's folder")
    chat.cwd = f"{ACME}/docs"
    chat.tool("Bash", {"command": "cat plan"}, MERGER)
    chat.cwd = "/home/dev"
    chat.assistant(f"It says: {MERGER}")
    return chat.user("now tidy my dotfiles").assistant("Tidied the dotfiles.")


@pytest.mark.parametrize("written", ["$HOME/clients", "${HOME}/clients/*", "~/clients/**", "clients//acme/", "**/acme"])
def test_a_pattern_can_be_written_in_the_usual_ways(home, written):
    exclude(home, written)
    covers = config.load(Paths()).exclude.covers
    assert covers("claude", str(home / "clients/acme/web"))
    assert not covers("claude", str(home / "shop"))


@pytest.mark.parametrize(
    "written",
    ["$WORK/clients", "%USERPROFILE%/clients", "~dev/clients", "~\\clients", "C:/clients", "file:///home/dev/clients",
     "git@example.com:acme/web.git", "~/{acme,globex}", "~/acme, ~/globex", "'~/clients'",
     "^/home/.*$", "!~/own", "../clients", "."],
)  # fmt: skip
@pytest.mark.parametrize(("table", "key"), [("exclude", "projects"), ("sync", "local_projects")])
def test_a_pattern_that_can_never_match_is_an_error(home, written, table, key):
    exclude(home, written, table=table, key=key)
    with pytest.raises(Invalid, match=f"{table}.{key} holds .* can never match"):
        config.load(Paths())


def test_a_folder_can_really_have_an_odd_name(home):
    (home / "$work").mkdir()
    exclude(home, "~/$work", "/srv/[$]data")
    covers = config.load(Paths()).exclude.covers
    assert covers("claude", str(home / "$work/a"))
    assert covers("claude", "/srv/$data")


def test_the_turns_that_a_session_spends_in_an_excluded_folder_stay_out(memd, home):
    exclude(home)
    chat = visit_acme(home)
    memd.settle()
    chat.user(f"Summary: {MERGER}", isCompactSummary=True).write({"type": "ai-title", "aiTitle": "The Acme merger"})
    assert [text for _, text in memd.said()] == [
        "go to the client's folder",
        "now tidy my dotfiles",
        "Tidied the dotfiles.",
    ]
    assert "Acme" not in stored(memd)


@pytest.mark.parametrize("way", ["turn", "workdir", "cd"])
def test_codex_at_work_in_an_excluded_folder_stays_out(memd, home, way):
    exclude(home)
    chat = Codex(home, "/home/dev").user("look around")
    if way == "turn":
        chat.write("turn_context", {"cwd": ACME}).user(MERGER)
    else:
        arguments = {"cmd": "cat plan", "workdir": ACME} if way == "workdir" else {"cmd": f"cd {ACME} && cat plan"}
        chat.tool("exec_command", arguments, MERGER)
    memd.settle()
    chat.assistant(MERGER)
    assert memd.said() == [("user", "look around")]


def test_a_session_with_no_known_folder_is_stored_only_if_it_cannot_be_excluded(memd, home):
    exclude(home, "~/clients/*", "/home/dev/clients/*")
    for name in ("clients/acme/web", "code/shop"):
        (home / name).mkdir(parents=True)
    gemini_chat(home, home / "clients/acme/web", MERGER)
    gemini_chat(home, "/somewhere/gone", MERGER)
    cursor_log(home, "home-dev-clients-acme", MERGER)
    gemini_chat(home, home / "code/shop", "The walrus shop opens.")
    cursor_log(home, "home-dev-shop", "The walrus shop closes.")
    (problem,) = memd.settle()["problems"]
    assert "does not say which folder" in problem["reason"]
    assert "Acme" not in stored(memd)
    assert len(memd.hits("walrus")) == 2
    home.configure("")
    memd.settle()
    assert len(memd.hits("Acme")) == 3


def test_what_was_read_before_an_exclusion_is_hidden_until_it_is_lifted(memd, home):
    first = Claude(home, ACME).user("I work as a consultant for Acme Holdings.").user("Never deploy Acme on Fridays.")
    visit_acme(home)
    cursor_log(home, "home-dev-clients-acme", MERGER)
    memd.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    before = memd.known(), len(memd.hits("Acme"))
    exclude(home)
    (session,) = memd.sessions()
    assert (memd.known(), memd.hits("Acme")) == ([], [])
    for project in (API, ACME, "/home/dev", None):
        assert "Acme" not in memd.context(project=project) + memd.context(
            "when does the Acme merger close", project=project
        )
    assert "Acme" not in str(memd.said(session)) + memd.call("handoff", session=session["id"])["text"]
    with pytest.raises(NotFound):
        memd.call("sessions.get", id=first.id)
    assert "memd forget --excluded" in memd.settle()["problems"][0]["reason"]
    home.configure("")
    assert (memd.known(), len(memd.hits("Acme"))) == before


def test_what_an_exclusion_hides_can_be_forgotten(memd, home):
    Claude(home, ACME).user("I work as a consultant for Acme Holdings.")
    visit_acme(home).write({"type": "ai-title", "aiTitle": "The Acme merger"})
    memd.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    memd.call("memories.add", text="Acme is on Postgres.", project=ACME)
    put(memd, "1:Acme's entry", project=ACME)
    memd.settle()
    exclude(home)
    assert memd.call("forget", excluded=True, preview=True)["memories"] == 3
    memd.call("forget", excluded=True)
    assert memd.settle()["problems"] == []
    home.configure("")
    assert "Acme" not in stored(memd)
    assert held(memd) == []
    assert memd.hits("dotfiles")


def test_an_agent_in_an_excluded_project_saves_no_memory(memd, home):
    exclude(home)
    with pytest.raises(Denied):
        memd.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)


def test_raw_entries_of_an_excluded_folder_are_refused(memd, home):
    exclude(home)
    chat = Claude(home, "/home/dev")
    where = {"agent": "claude", "space": "s", "key": f".claude/projects/-home-dev/{chat.id}.jsonl"}
    memd.call("records.put", entries=[{"data": json.dumps(chat.record("user", "go there"))}], **where)
    with pytest.raises(Denied):
        memd.call("records.put", entries=[{"data": json.dumps(chat.record("user", MERGER, cwd=ACME))}], **where)
    assert len(memd.call("records.get", **where)["entries"]) == 1


@pytest.mark.parametrize("way", ["import", "restore", "sync"])
def test_an_excluded_turn_does_not_arrive_from_elsewhere(stores, way):
    there, here, _ = stores
    visit_acme(there.home)
    exclude(here.home)
    if way == "import":
        here.call("import", rows=there.call("export")["rows"])
    elif way == "restore":
        here.call("restore", path=there.call("backup")["path"])
    else:
        sync(there, here)
    assert "dotfiles" in stored(here)
    assert "Acme" not in stored(here)


@pytest.mark.parametrize(("table", "key"), [("sync", "local_projects"), ("exclude", "projects")])
def test_nothing_that_came_from_a_local_or_excluded_project_is_sent(stores, table, key):
    here, there, _ = stores
    visit_acme(here.home)
    cursor_log(here.home, "home-dev-clients-acme", MERGER)
    here.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    moved = here.call("memories.add", text="Acme is on Postgres.", origin="agent", project=ACME)
    here.edit(moved, project=None, origin="agent")
    here.call("memories.add", text="Tabs are better.", origin="agent", written_in=API)
    here.settle()
    exclude(here.home, table=table, key=key)
    sync(here, there)
    assert there.known() == ["Tabs are better."]
    assert "Acme" not in stored(there)


def test_a_pause_keeps_no_raw_entry(memd):
    memd.call("pause")
    with pytest.raises(Denied, match="paused"):
        put(memd, "1:off the record")
    memd.call("unpause")
    assert held(memd) == []


def test_an_agent_goes_on_through_a_pause_and_its_next_snapshot_lacks_what_was_said(daemon, project):
    daemon.start()
    sessions = SnapshotSessionManager("chat", storage=MemdStorage())
    agent = Agent(
        model=ScriptedModel("Shall I book it?", "The quokka is noted. Shall I book it?", "Done."),
        session_manager=sessions,
        callback_handler=None,
    )
    agent("before the pause")
    daemon.call("pause")
    agent("off the record: quokka")
    daemon.call("unpause")
    agent("after the pause")
    resumed = Agent(model=ScriptedModel(), session_manager=SnapshotSessionManager("chat", storage=MemdStorage()))
    assert "after the pause" in str(resumed.messages)
    assert "Shall I book it?" in str(resumed.messages)
    assert "quokka" not in str(resumed.messages) + stored(daemon)


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": 'cd "$HOME/clients/acme" && cat plan'},
        {"command": "ls; (cd ../clients/acme && cat plan)"},
        {"command": "cd .. && git -C clients/acme show"},
        {"cmd": ["bash", "-lc", "cat plan"], "workdir": "../clients/acme"},
        {"file_path": "~/clients/acme/plan"},
        {"command": "cd ../link && cat plan"},
    ],
)
def test_a_call_that_works_in_an_excluded_folder_stays_out(memd, home, arguments):
    exclude(home, "~/clients/*")
    (home / "clients/acme").mkdir(parents=True)
    (home / "link").symlink_to(home / "clients/acme")
    chat = Claude(home, home / "shop").user("look around").tool("Bash", {"cmd": []}, "nothing")
    chat.tool("Bash", arguments, MERGER).assistant(MERGER)
    assert [text for _, text in memd.said()] == ["look around", "Bash", "nothing"]


def test_a_hidden_text_does_not_come_out_through_a_title_a_name_or_a_memory(memd, home):
    visit_acme(home).write({"type": "ai-title", "aiTitle": "The Acme merger"})
    memd.tell("I work at Acme Holdings.", 1, project=ACME)
    memd.tell("I live in Lyon. The Acme merger is why.", 1, project=ACME)
    memd.tell("I live in Lyon.", 2)
    exclude(home)
    (lyon,) = memd.memories()
    added = memd.call("memories.add", text="I work at Initech.", origin="agent")
    shown = [
        added,
        memd.call("memories.get", id=lyon["id"]),
        memd.sessions(),
        memd.hits("dotfiles"),
        memd.call("names"),
    ]
    assert "acme" not in str(shown).lower()


@pytest.mark.parametrize(("table", "key"), [("sync", "local_projects"), ("exclude", "projects")])
def test_a_memory_stays_home_after_its_message_has_aged_out(stores, table, key):
    here, there, _ = stores
    here.tell("I work at Acme Holdings.", 1, project=ACME)
    here.home.configure(f'[retention]\nconversation_days = 1\n[{table}]\n{key} = ["{ACME}"]')
    assert here.settle()["messages"] == 0
    sync(here, there)
    assert there.known() == []
    if table == "exclude":
        assert here.known() == []
        assert here.call("forget", excluded=True)["memories"] == 1


@pytest.mark.anyio
async def test_a_claude_session_resumes_across_a_pause(daemon, project):
    daemon.start()
    store, key = MemdSessionStore("owner"), {"project_key": "shop", "session_id": str(uuid.uuid4())}
    for number, control in enumerate(["status", "pause", "unpause"]):
        daemon.call(control)
        await store.append(
            key, [{"type": "system", "uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None}]
        )
    assert [(each["uuid"], each["parentUuid"]) for each in await store.load(key)] == [("u0", None), ("u2", "u0")]


def test_a_folder_inside_a_known_project_is_excluded_by_its_own_path(memd, home):
    visit_acme(home)
    memd.settle()
    exclude(home)
    with pytest.raises(Denied, match="covers this project"):
        memd.call("memories.add", text="Acme is on Postgres.", project=ACME)
