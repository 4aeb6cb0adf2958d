"""Codex's copies of Claude Code's sessions."""

import json

import pytest

from memd.ingest.copies import PLACEHOLDER
from memd_plugins.sources import codex_imports
from memd_plugins.sources.codex import Codex as CodexSource
from tests.support.reading import read_file, said_in
from tests.support.writers import Claude, Codex

OLD = "Our staging database is on port 5433."
NEW = "Our staging database is on port 6544 now."
SAID_AT = "2026-03-01T00:00:01Z"
CALL = "[external_agent_tool_call: Bash]\ncommand: cat notes\n[/external_agent_tool_call]"
RESULT = "[external_agent_tool_result]\npelican shard\n[/external_agent_tool_result]"


def write_original(home, name=None):
    return Claude(home, name=name).user(OLD).tool("Bash", {"command": "cat notes"}, "pelican shard").assistant("Noted.")


def write_copy(home, original, *, listed=True):
    copy = Codex(home).imported(OLD, SAID_AT).assistant(CALL).assistant(RESULT).assistant("Noted.")
    if listed:
        record = {"source_path": str(original.path), "imported_thread_id": copy.id}
        (home / ".codex/external_agent_session_imports.json").write_text(json.dumps({"records": [record]}))
    return copy


def read_as_plain_turns(memd, monkeypatch):
    """Store the files as a source would that knows of no imports, and stop."""
    with monkeypatch.context() as patch:
        patch.setattr(codex_imports, "TURN_PREFIX", "no such prefix")
        patch.setattr(CodexSource, "version", 2)
        memd.settle()
        assert memd.known() == [OLD]
        (copy,) = memd.sessions(agent="codex")
        ids = [message["id"] for message in memd.call("sessions.get", id=copy["id"])["messages"]]
        memd.stop()
    return copy["id"], ids


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("deleted", [True, False])
@pytest.mark.long_cases
def test_a_copy_of_a_stored_session_adds_only_what_was_said_in_codex(memd, home, listed, deleted):
    original = write_original(home)
    memd.settle()
    if deleted:
        original.path.unlink()
    copy = write_copy(home, original, listed=listed)
    assert [session["agent"] for session in memd.sessions()] == ["claude"]
    copy.user("carry on here")
    (continued,) = memd.sessions(agent="codex")
    assert memd.said(continued) == [("user", "carry on here")]


def test_a_copy_that_is_read_before_its_original_adds_nothing(memd, home):
    write_copy(home, write_original(home))
    assert [session["agent"] for session in memd.sessions()] == ["claude"]


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.long_cases
def test_a_copy_stands_in_for_a_missing_original_until_that_turns_up(memd, home, listed):
    original = write_original(home)
    aside = original.path.rename(home / "aside")
    Claude(home, day="2026-03-10").user(NEW)
    write_copy(home, original, listed=listed)
    (copy,) = memd.sessions(agent="codex")
    assert copy["updated"].startswith("2026-03-01")
    assert [role for role, _ in memd.said(copy)] == ["user", "tool", "tool", "assistant"]
    assert memd.known() == [NEW]
    aside.rename(original.path)
    memd.settle()
    assert [hit["agent"] for hit in memd.hits("pelican")] == ["claude"]
    assert memd.known() == [NEW]


@pytest.mark.parametrize("listed", [True, False])
def test_a_copy_does_not_bring_back_a_forgotten_session(memd, home, listed):
    original = write_original(home)
    memd.call("forget", session=memd.sessions()[0]["id"])
    original.path.unlink()
    write_copy(home, original, listed=listed)
    assert (memd.sessions(), memd.known()) == ([], [])


def test_a_copy_is_kept_out_for_as_long_as_its_originals_agent_is_excluded(memd, home):
    home.configure('[exclude]\nagents = ["claude"]')
    original = write_original(home)
    original.path.unlink()
    write_copy(home, original)
    assert memd.sessions() == []
    home.configure("")
    assert len(memd.sessions()) == 1


def test_a_copy_that_was_stored_as_new_talk_gives_way_to_its_original(memd, home, monkeypatch):
    write_copy(home, write_original(home))
    Claude(home, day="2026-03-10").user(NEW).assistant("The port is changed in the settings.")
    copy, ids = read_as_plain_turns(memd, monkeypatch)
    memd.settle()
    assert memd.known() == [NEW]
    messages = memd.call("sessions.get", id=copy)["messages"]
    assert [(message["id"], message["text"]) for message in messages] == [(id, PLACEHOLDER) for id in ids]
    assert PLACEHOLDER not in memd.context(project="/home/dev/api")


def test_a_stored_copy_without_an_original_gets_its_times_and_roles(memd, home, monkeypatch):
    original = write_original(home)
    original.path.unlink()
    write_copy(home, original)
    Claude(home, day="2026-03-10").user(NEW)
    copy, ids = read_as_plain_turns(memd, monkeypatch)
    memd.settle()
    assert memd.known() == [NEW]
    found = memd.call("sessions.get", id=copy)
    assert [message["id"] for message in found["messages"]] == ids
    assert [message["role"] for message in found["messages"]] == ["user", "tool", "tool", "assistant"]
    assert found["session"]["updated"].startswith("2026-03-01")


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (CALL, "[external_agent_tool_result: error]\nno such file\n[/external_agent_tool_result]"),
        ("[external tool call: Bash]\ncommand: cat notes", "[external tool result: error]\nno such file"),
    ],
)
def test_calls_and_results_are_told_from_replies_by_either_kind_of_marker(home, call, result):
    copy = Codex(home).imported("look", SAID_AT).assistant(f"I will look.\n\n{call}").assistant(result)
    _, reply, made, answered = read_file(copy.path).sessions[0].messages
    assert (reply.role, reply.text) == ("assistant", "I will look.")
    assert (made.tool, made.text) == ("Bash", "Bash\ncommand: cat notes")
    assert (answered.role, answered.text, answered.call) == ("tool", "no such file", made.call)
    assert "failed" in answered.detail


def test_markers_that_a_tool_printed_make_no_reply_and_notices_no_prompt(home):
    copy = Codex(home).imported("<local-command-stdout>Bye</local-command-stdout>", SAID_AT)
    copy.assistant(f"[external_agent_tool_result]\n{CALL}\none\n{RESULT}\ntwo\n[/external_agent_tool_result]")
    assert [role for role, _ in said_in(copy.path)] == ["other", "tool", "tool"]
