"""What `[exclude]` covers is not stored, whether it comes in a transcript, as a memory or as a raw entry."""

import json

import pytest

from memd.errors import Denied
from tests.ingest.acme import ACME, MERGER, exclude, exported_text, visit_acme, write_cursor_chat, write_gemini_chat
from tests.support.writers import Claude, Codex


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
    assert "Acme" not in exported_text(memd)


@pytest.mark.parametrize("way", ["turn", "workdir", "cd"])
def test_codex_at_work_in_an_excluded_folder_stays_out(memd, home, way):
    exclude(home)
    chat = Codex(home, "/home/dev").user("look around")
    if way == "turn":
        chat.write("turn_context", {"cwd": ACME}).user(MERGER)
    elif way == "workdir":
        chat.tool("exec_command", {"cmd": "cat plan", "workdir": ACME}, MERGER)
    else:
        chat.tool("exec_command", {"cmd": f"cd {ACME} && cat plan"}, MERGER)
    memd.settle()
    chat.assistant(MERGER)
    assert memd.said() == [("user", "look around")]


def test_a_session_with_no_known_folder_is_stored_only_if_it_cannot_be_excluded(memd, home):
    exclude(home, "~/clients/*", "/home/dev/clients/*")
    for name in ("clients/acme/web", "code/shop"):
        (home / name).mkdir(parents=True)
    write_gemini_chat(home, home / "clients/acme/web", MERGER)
    write_gemini_chat(home, "/somewhere/gone", MERGER)
    write_cursor_chat(home, "home-dev-clients-acme", MERGER)
    write_gemini_chat(home, home / "code/shop", "The walrus shop opens.")
    write_cursor_chat(home, "home-dev-shop", "The walrus shop closes.")
    (problem,) = memd.settle()["problems"]
    assert "does not say which folder" in problem["reason"]
    assert "Acme" not in exported_text(memd)
    assert len(memd.hits("walrus")) == 2
    home.configure("")
    memd.settle()
    assert len(memd.hits("Acme")) == 3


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


def test_a_folder_inside_a_known_project_is_excluded_by_its_own_path(memd, home):
    visit_acme(home)
    memd.settle()
    exclude(home)
    with pytest.raises(Denied, match="covers this project"):
        memd.call("memories.add", text="Acme is on Postgres.", project=ACME)
