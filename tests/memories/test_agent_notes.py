"""Agents' own files of notes, as memories that follow those files."""

import errno
import os
import random
import shutil
import uuid

import pytest

from memd.ingest import note_files
from tests.support.homes import API, eventually
from tests.support.machines import only, sync
from tests.support.writers import Claude, Gemini

PORT = "The staging database listens on port 5433"
NEW_PORT = "The staging database listens on port 6543"
ASSETS = "Upload fonts before running the smoke suite"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def index_file(home, cwd=API):
    """Run a session of Claude Code in a folder, and return the path of that project's MEMORY.md."""
    return Claude(home, cwd).user("why is the build slow").path.parent / "memory/MEMORY.md"


def note(path, *items, heading="Deploy"):
    return write(path, f"# Project memory\n\n## {heading}\n" + "".join(f"- {item}\n" for item in items))


def told(memd, agent, project=API, **params):
    """Return what the hook of a new session of an agent is given."""
    memd.settle()
    params = {"occasion": "start", **params}
    return memd.call("recall.offer", agent=agent, session=str(uuid.uuid4()), project=project, **params)["text"]


@pytest.fixture
def notes(home):
    return index_file(home)


def test_a_note_goes_to_the_other_agents_of_its_project_and_not_back_to_its_own(memd, notes):
    note(notes, PORT)
    memory = only(memd)
    assert (memory["text"], memory["origin"], memory["project"]) == (f"Deploy: {PORT}", "agent", API)
    assert PORT in told(memd, "codex")
    assert PORT in memd.context()
    assert PORT not in told(memd, "codex", project="/home/dev/blog")
    assert PORT not in told(memd, "claude")
    assert PORT not in told(memd, "claude", occasion="prompt", query="which port does the staging database use?")
    assert PORT not in memd.context(agent="claude")


def test_a_new_folder_and_an_edit_are_noticed_without_a_sweep(memd, notes):
    memd.settle()
    for text in (PORT, NEW_PORT):
        note(notes, text)
        assert eventually(lambda text=text: text in memd.call("context", project=API)["text"])


def test_an_edited_note_is_a_new_revision_and_a_removed_one_is_not_told(memd, notes):
    note(notes, PORT, ASSETS)
    (port,) = memd.memories(query="staging")
    note(notes, NEW_PORT)
    assert only(memd)["id"] == port["id"]
    assert memd.history(port) == [f"Deploy: {PORT}", f"Deploy: {NEW_PORT}"]
    shutil.rmtree(notes.parent)
    assert memd.known() == []
    note(notes, NEW_PORT)
    assert only(memd)["id"] == port["id"]


def test_a_restart_a_rewrite_and_a_reindex_change_nothing(memd, notes):
    note(notes, PORT, ASSETS, PORT)
    before = memd.memories(state="all")
    memd.stop()
    note(notes, ASSETS, PORT)
    memd.call("reindex")
    assert len(before) == 2
    assert memd.memories(state="all") == before
    assert PORT not in told(memd, "claude")


def test_after_any_edits_the_memories_are_what_the_file_says(memd, notes):
    chance = random.Random(5)
    lines = [f"The {name} queue holds {size} jobs" for name in ("mail", "print", "audit") for size in (5, 9)]
    for _ in range(15):
        items = chance.choices([*lines, PORT, ASSETS], k=chance.randrange(7))
        heading = chance.choice(["Deploy", "Queues"])
        note(notes, *items, heading=heading)
        assert memd.known() == sorted({f"{heading}: {item}" for item in items})


@pytest.mark.parametrize("change", [{"text": "Staging has no database."}, {"state": "archived"}, {"pinned": True}])
def test_what_a_person_did_to_a_note_holds_against_the_file(memd, notes, change):
    note(notes, PORT)
    edited = memd.edit(only(memd), **change)
    for items, heading in [([NEW_PORT], "Deploy"), ([NEW_PORT], "Hosts"), ([], "Hosts"), ([NEW_PORT], "Deploy")]:
        note(notes, *items, heading=heading)
        assert only(memd, state="all") == edited


@pytest.mark.parametrize("change", [{"text": NEW_PORT}, {"project": None}])
def test_a_persons_correction_reaches_the_agent_that_wrote_the_note(memd, notes, change):
    note(notes, PORT)
    edited = memd.edit(only(memd), **change)
    assert edited["text"] in told(memd, "claude")


@pytest.mark.parametrize("target", ["memory", "text", "project"])
@pytest.mark.long_cases
def test_a_forgotten_note_stays_gone_when_its_file_changes(memd, home, notes, target):
    note(notes, PORT)
    memd.call("forget", **{target: {"memory": only(memd)["id"], "text": "5433", "project": API}[target]})
    assert home.files_holding("port 5433") == []
    memd.stop()
    index_file(home)
    note(notes, f"{PORT}, behind the proxy")
    assert memd.known(state="all") == []
    note(notes, f"{PORT}, behind the proxy", ASSETS)
    Claude(home, day="2090-01-01").user("why is the build slow")
    assert memd.known(state="all") == [f"Deploy: {ASSETS}"]


def test_a_note_gives_way_to_what_the_person_says_later_and_never_takes_their_rule_with_it(memd, notes):
    os.utime(note(notes, PORT, "Always use pnpm in this repo."), (1_700_000_000, 1_700_000_000))
    memd.settle()
    memd.tell("Remember that the staging database listens on port 6543 now.", 3)
    memd.tell("Always use pnpm in this repo.", 4)
    text = told(memd, "codex")
    assert ("6543" in text, "5433" in text, "noted by" in text) == (True, False, False)
    notes.unlink()
    assert [memory["origin"] for memory in memd.memories()] == ["distilled", "distilled"]


def test_a_secret_in_a_note_is_not_stored(memd, home, notes):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    note(notes, f"The release job signs in with {secret}")
    assert "The release job" in only(memd)["text"]
    assert home.files_holding(secret) == []


def test_what_is_noted_in_a_pause_stays_out(memd, notes):
    note(notes, PORT)
    memd.call("pause")
    note(notes, PORT, ASSETS)
    memd.call("unpause")
    memd.stop()
    note(notes, PORT, ASSETS, "Tag each release")
    assert memd.known(state="all") == ["Deploy: Tag each release", f"Deploy: {PORT}"]


@pytest.mark.parametrize(
    "setting", ["[memories]\nagent_notes = false", '[exclude]\nagents = ["claude"]', f'[exclude]\nprojects = ["{API}"]']
)
@pytest.mark.long_cases
def test_the_settings_stop_notes_from_being_read_and_told(memd, home, notes, setting):
    note(notes, PORT)
    memd.settle()
    home.configure(setting)
    note(notes, PORT, ASSETS)
    assert PORT not in told(memd, "codex")
    assert home.files_holding(ASSETS) == []
    home.configure("")
    assert memd.known() == [f"Deploy: {PORT}", f"Deploy: {ASSETS}"]


def test_a_note_waits_until_a_session_shows_its_project(memd, home):
    note(home / ".claude/projects/-home-dev-api/memory/MEMORY.md", PORT)
    assert memd.known() == []
    index_file(home)
    assert only(memd)["project"] == API


def test_a_folder_that_two_projects_share_gives_no_notes(memd, home):
    assert note(index_file(home, "/home/dev/shop-api"), PORT) == index_file(home, "/home/dev/shop/api")
    assert memd.known() == []


def test_a_repositorys_notes_are_found_from_a_session_in_its_subfolder(memd, home):
    repository = home / "shop"
    write(repository / "web/a.txt", "")
    home.git(repository, "init")
    index_file(home, repository / "web")
    note(Claude(home, repository).path.parent / "memory/MEMORY.md", PORT)
    assert only(memd)["project"] == str(repository)


def test_links_and_files_that_git_tracks_are_not_followed(memd, home, notes):
    outside = note(home / "elsewhere/MEMORY.md", PORT)
    notes.parent.mkdir()
    notes.symlink_to(outside)
    os.mkfifo(notes.parent / "pipe.md")
    index_file(home, "/home/dev/blog").parent.symlink_to(outside.parent)
    shipped = note(index_file(home, "/home/dev/shop"), ASSETS)
    home.git(shipped.parent.parent, "init")
    home.git(shipped.parent.parent, "add", "memory")
    assert memd.known() == []


def test_files_past_a_limit_are_reported_and_the_others_are_read(memd, notes, monkeypatch):
    monkeypatch.setattr(note_files, "MAX_NOTES", 1)
    monkeypatch.setattr(note_files, "MAX_FILES", 2)
    os.utime(write(notes.parent / "old.md", "An old topic of no use."), (1, 1))
    write(notes.parent / "huge.md", "word " * note_files.MAX_FILE_BYTES)
    note(notes, PORT, ASSETS)
    assert memd.known() == [f"Deploy: {PORT}"]
    assert {os.path.basename(problem["path"]) for problem in memd.settle()["problems"]} == {
        "memory",
        "huge.md",
        "MEMORY.md",
    }


@pytest.mark.parametrize("text", ["word " * 4000, "word " * 3197 + "\n" + "more " * 10], ids=["over", "nearly"])
def test_a_note_of_one_endless_line_is_reported(memd, notes, text):
    note(notes, text)
    (problem,) = memd.settle()["problems"]
    assert "first line does not fit in 16,000 characters" in problem["reason"]


def test_a_file_that_could_not_be_read_is_tried_again_although_it_is_unchanged(memd, notes, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(note_files, "open_regular", fail)
        note(notes, PORT)
        assert memd.known() == []
    assert memd.known() == [f"Deploy: {PORT}"]


def test_geminis_saved_memories_are_shared_and_the_users_orders_to_it_are_not(memd, home):
    write(
        home / ".gemini/GEMINI.md",
        "- Answer in rhyme\n\n## Gemini Added Memories\n- I use a Dvorak keyboard\n\n## Mine\n- Sing",
    )
    write(home / ".gemini/tmp/api/.project_root", API)
    Gemini(home).say("user", "why is the build slow")
    note(home / ".gemini/tmp/api/memory/MEMORY.md", PORT)
    note(home / ".gemini/tmp/unknown/memory/MEMORY.md", ASSETS)
    found = {memory["text"]: memory["project"] for memory in memd.memories()}
    assert found == {"I use a Dvorak keyboard": None, f"Deploy: {PORT}": API}
    assert "Dvorak" in told(memd, "claude")
    assert "Dvorak" not in told(memd, "gemini")


def test_codexs_notes_hold_in_the_one_folder_that_their_group_names(memd, home):
    def group(folder, learned):
        return (
            f"# Task Group: Releases\n\nscope: shipping\napplies_to: cwd={folder}; reuse_rule=this checkout\n\n"
            f"## Task 1: ship it, done\n\n### keywords\n\n- tags, fonts\n\n"
            f"## Reusable knowledge\n\n- {learned} [Task 1]\n\n"
        )

    memd.settle()
    groups = [group(API, PORT), group("any repository", ASSETS), group(f"{API} and /home/dev/web", ASSETS)]
    write(home / ".codex/memories/MEMORY.md", "".join(groups))
    assert eventually(lambda: memd.call("memories.list")["memories"])
    assert (only(memd)["text"], only(memd)["project"]) == (f"Releases: {PORT}", API)
    assert PORT not in told(memd, "codex")


def test_a_machine_without_the_file_follows_it_and_tells_every_agent(stores):
    laptop, desktop, _ = stores
    notes = note(index_file(laptop.home), PORT)
    sync(laptop, desktop)
    assert PORT in told(desktop, "claude", project=only(desktop)["project"])
    note(notes, NEW_PORT)
    sync(laptop, desktop)
    assert desktop.history(only(desktop)) == [f"Deploy: {PORT}", f"Deploy: {NEW_PORT}"]
    desktop.edit(only(desktop), state="archived")
    note(notes, PORT)
    sync(laptop, desktop)
    assert laptop.known() == desktop.known() == []


def test_two_machines_with_the_same_file_have_one_memory(stores):
    laptop, desktop, _ = stores
    files = [index_file(laptop.home), index_file(desktop.home)]
    for text in (PORT, NEW_PORT):
        for file in files:
            note(file, text)
        sync(laptop, desktop)
        assert only(laptop) == only(desktop)
        assert (only(laptop)["text"], only(laptop)["conflict"]) == (f"Deploy: {text}", False)


@pytest.mark.parametrize("setting", [f'[sync]\nlocal_projects = ["{API}"]', '[exclude]\nagents = ["claude"]'])
def test_the_notes_of_a_local_project_or_an_excluded_agent_stay_on_their_machine(stores, setting):
    laptop, desktop, _ = stores
    note(index_file(laptop.home), PORT)
    assert laptop.known()
    laptop.home.configure(setting)
    sync(laptop, desktop)
    assert desktop.known(state="all") == []


def test_a_topic_file_is_one_memory_that_is_recalled_by_what_a_prompt_would_get_of_it(memd, notes):
    steps = "".join(f"- Step {number} of the rollout is checked by hand\n" for number in range(30))
    topic = write(notes.parent / "rollout.md", f"---\ndescription: Canary rollouts\n---\n{steps}- Ping the zookeeper")
    note(notes, "[Rollouts](rollout.md) - how they go")
    memory = only(memd)
    assert memd.known(query="canary") == [memory["text"]]
    assert memd.known(query="zookeeper") == []
    topic.rename(notes.parent / "canary.md")
    assert only(memd) == memory


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_a_person_has_saved_reads_like_the_agents(memd, notes, encoding):
    text = write(notes, "## Café\nReset it with:\n```sh\nq purge\n```\n").read_text()
    before = only(memd)
    notes.write_bytes(text.replace(" it", "\xa0it").replace("\n", "  \r\n").encode(encoding))
    assert only(memd, state="all") == before


def test_a_persons_edit_holds_on_a_machine_that_gets_the_file_later(stores):
    laptop, desktop, _ = stores
    note(index_file(laptop.home), PORT)
    laptop.edit(only(laptop), text=NEW_PORT)
    notes = index_file(desktop.home)
    sync(laptop, desktop)
    note(notes, PORT)
    assert desktop.known(state="all") == [NEW_PORT]
