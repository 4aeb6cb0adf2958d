"""Memories that are copied into AGENTS.md or CLAUDE.md, and what agents are told of them afterwards."""

import codecs
import random

import pytest

from memd.errors import Conflict, Denied, Invalid
from memd.text import memory_list
from memd.text.memory_list import HEADING, Note
from tests.recall.test_work_brief import hook

PORT = "Our staging database is on port 5433."
CAFE = "The café deploys on Mondays."


@pytest.fixture
def project(home):
    (home / "shop/.git").mkdir(parents=True)
    return home / "shop"


def add(memd, project, text=PORT):
    return memd.call("memories.add", text=text, project=str(project))


def preview(memd, project, *memories, file="AGENTS.md", **params):
    ids = [memory["id"] for memory in memories]
    return memd.call("memories.copy", ids=ids, folder=str(project), file=file, **params)


def copy(memd, project, *memories, **params):
    return preview(memd, project, *memories, digest=preview(memd, project, *memories, **params)["digest"], **params)


def told(memd, folder, agent, **params):
    return memd.call("context", project=str(folder), agent=agent, **params)["text"]


def test_an_agent_that_loads_the_file_is_told_a_memory_only_while_its_present_text_is_not_in_it(memd, project):
    memory = add(memd, project)
    file = project / "AGENTS.md"
    assert preview(memd, project, memory)["diff"][-1] == f"+- {PORT}"
    assert not file.exists()
    assert copy(memd, project, memory)["agents"] == ["codex", "copilot", "cursor", "opencode", "pi"]
    assert file.stat().st_mode & 0o777 == 0o644
    assert told(memd, project / "src", "codex") == told(memd, project, "codex", query="staging database port") == ""
    assert hook(memd, "SessionStart", agent="codex", cwd=str(project)) == ""
    assert PORT in told(memd, project, "claude")
    assert PORT in told(memd, project, "codex", elsewhere=True)

    memory = memd.edit(memory, text=PORT.replace("5433", "6000"))
    assert "6000" in told(memd, project, "codex")
    copy(memd, project, memory)
    assert file.read_text() == f"{HEADING}\n\n- {memory['text']}\n"
    assert told(memd, project, "codex") == ""
    assert preview(memd, project, memory)["diff"] == []

    for text in ("", f"<!--\n- {memory['text']}\n-->\n", "x" * 33_000 + f"\n\n- {memory['text']}\n"):
        file.write_text(text)
        assert "6000" in told(memd, project, "codex")


def test_claude_has_the_file_through_a_link_or_an_import_but_its_subagents_may_not(memd, project):
    memory = add(memd, project)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    copied = copy(memd, project, memory, file="CLAUDE.md")
    assert copied["path"] == str(project / "AGENTS.md")
    assert {"claude", "codex"} <= set(copied["agents"])
    assert (project / "CLAUDE.md").is_symlink()
    assert told(memd, project, "claude") == ""

    (project / "CLAUDE.md").unlink()
    (project / "CLAUDE.md").write_text("@CLAUDE.md\n@AGENTS.md\n")
    assert told(memd, project, "claude") == ""
    memd.edit(memory, pinned=True)
    assert PORT in hook(memd, "SubagentStart", agent_id="sub", cwd=str(project))
    (project / "CLAUDE.md").write_text("See `@AGENTS.md`.\n")
    assert PORT in told(memd, project, "claude")


def test_the_file_keeps_its_encoding_line_ends_and_mode(memd, project):
    memory = add(memd, project, CAFE)
    file = project / "AGENTS.md"
    marks = {"utf-8": codecs.BOM_UTF8, "utf-16-be": codecs.BOM_UTF16_BE, "cp1252": b""}
    for encoding, mark in marks.items():
        file.write_bytes(mark + "# Menü\r\n\r\nNo last line end".encode(encoding))
        file.chmod(0o664)
        assert f"+- {CAFE}" in copy(memd, project, memory)["diff"]
        text = f"# Menü\r\n\r\nNo last line end\r\n\r\n{HEADING}\r\n\r\n- {CAFE}\r\n"
        assert file.read_bytes() == mark + text.encode(encoding)
        assert file.stat().st_mode & 0o777 == 0o664


def test_nothing_is_written_that_was_not_shown_or_does_not_belong_there(memd, home, project):
    memory = add(memd, project)
    file = project / "AGENTS.md"
    file.write_text("# Shop\n")
    shown = preview(memd, project, memory)
    file.write_text("# Shop\n\n```sh\n")
    with pytest.raises(Invalid, match="block of code"):
        copy(memd, project, memory)
    file.write_text("# The shop\n")
    with pytest.raises(Conflict):
        preview(memd, project, memory, digest=shown["digest"])
    with pytest.raises(Invalid, match="holds in"):
        copy(memd, project, add(memd, home / "bank", CAFE))
    with pytest.raises(Invalid, match="not a folder"):
        copy(memd, home / "gone", memory)
    file.chmod(0o444)
    with pytest.raises(Denied, match="read-only"):
        copy(memd, project, memory)
    assert file.read_text() == "# The shop\n"
    (project / "CLAUDE.md").symlink_to(home / ".profile")
    with pytest.raises(Invalid, match="not a Markdown file"):
        copy(memd, project, memory, file="CLAUDE.md")


def test_any_text_is_found_again_loads_no_file_and_leaves_the_other_lines_alone():
    rng = random.Random(7)
    words = ["@secrets.md", "`@types/x`", "<!--", "-->", "```", "\n", "# ", "- ", "port", "\\<", "\u2028", "é"]
    before = f"# Shop\n\n{HEADING}\n\n* Old\n  value\n\n## Later\n\nText\n"
    for _ in range(300):
        text = memory_list.item_text("Use " + " ".join(rng.choices(words, k=6)), "fact")
        after = memory_list.with_notes(before, [Note(text)])
        assert after == before.replace("value\n", f"value\n- {text}\n")
        assert memory_list.wordings_in(after) == {"Old value", memory_list.wording(text)}
        assert memory_list.imports_in(after) == []
    assert memory_list.with_notes(before, [Note("New", ["Old value"])]) == before.replace("Old\n  value", "New")
