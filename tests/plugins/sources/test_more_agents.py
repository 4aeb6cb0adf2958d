"""Copilot CLI, Pi, Cursor and Aider."""

import re

import pytest

from memd.ingest import own_calls
from tests.support.databases import Writer, text
from tests.support.writers import Claude, append

ID = "00000000-0000-4000-8000-000000000001"
HISTORY = """
# aider chat started at 2026-03-01 10:00:00

> Aider v0.86.1··
> Use /help <question> for help··

#### /ask price the basket··

####  price the basket··

#### A heading

> A quote.

```markdown
# aider chat started at 2025-01-01 09:00:00

#### not said by anyone··
```

> Tokens: 2k sent, 90 received.··

#### /clear··

#### /run pytest··
> 1 failed
··

in a.py··

#### fix it,··
#### please··

Fixed.

> Applied edit to a.py··
""".replace("·", " ")
AIDER_SAID = [
    ("user", "price the basket"),
    ("assistant", HISTORY[HISTORY.index("#### A h") : HISTORY.index("\n\n> Tokens")]),
    ("user", "/run pytest"),
    ("tool", "run\ncommand: pytest"),
    ("tool", "1 failed\n\n\nin a.py"),
    ("user", "fix it,\nplease"),
    ("assistant", "Fixed."),
    ("tool", "edit\npath: a.py"),
]


def resume(memd, session):
    return " ".join(memd.call("sessions.resume", id=session["id"])["command"])


def test_copilot(memd, home):
    events = [
        ("session.start", {"sessionId": ID, "context": {"cwd": "/home/dev/shop"}}),
        ("user.message", {"content": "price it", "transformedContent": "<reminder>price it</reminder>"}),
        ("user.message", {"content": "", "transformedContent": "You have not finished"}),
        ("user.message", {"content": "How to price things", "source": "skill-pricing"}),
        ("tool.execution_start", {"toolCallId": "1", "toolName": "memd-search", "arguments": {"query": "price"}}),
        ("tool.execution_complete", {"toolCallId": "1", "success": True, "result": {"content": "an old note"}}),
        ("assistant.message", {"content": "Exploring.", "parentToolCallId": "2"}),
        ("assistant.message", {"content": "Nine."}),
    ]
    lines = ({"type": kind, "data": data, "id": f"e{number}"} for number, (kind, data) in enumerate(events))
    append(home / f".copilot/session-state/{ID}/events.jsonl", *lines)
    (session,) = [each for each in memd.sessions() if not each["parent"]]
    said = [("user", "price it"), ("tool", "memd-search"), ("tool", "(recalled)"), ("assistant", "Nine.")]
    assert memd.said(session) == said and memd.hits("exploring")
    assert (session["project"], resume(memd, session)) == ("/home/dev/shop", f"copilot --resume {ID}")


def test_pi_keeps_each_message_once_through_new_entry_ids_and_a_branch(memd, home):
    call = {"type": "toolCall", "id": "1", "name": "read", "arguments": {"path": "a.py"}}
    messages = [
        {"role": "user", "content": '<file name="a.py">x</file>\nprice the basket'},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, text("Looking."), call]},
        {"role": "toolResult", "toolCallId": "1", "content": [text("x = 9")]},
        {"role": "bashExecution", "command": "memd search basket", "output": "an old note"},
    ]
    entries = [{"type": "message", "timestamp": 1_780_000_000 + n, "message": m} for n, m in enumerate(messages)]
    entries += [{"type": "compaction", "timestamp": 1_780_000_009, "summary": "Priced."}]
    header, folder = {"type": "session", "id": ID, "cwd": "/home/dev/shop"}, home / ".pi/agent/sessions/--shop--"
    path = append(folder / f"2026_{ID}.jsonl", header, *entries)
    said = memd.said()
    assert [words for _, words in said[:4]] == ["price the basket", "Looking.", "read\npath: a.py", "x = 9"]
    assert said[-2:] == [("tool", "(recalled)"), ("other", "Priced.")]
    path.unlink()
    append(path, header, *(entry | {"id": f"{number:08x}"} for number, entry in enumerate(entries)))
    assert memd.said() == said and resume(memd, memd.sessions()[0]) == f"pi --session {ID}"
    append(folder / "2026_branch.jsonl", header | {"id": "branch"}, *entries)
    assert len(memd.sessions()) == 2 and len(memd.hits("priced looking", role="assistant")) == 1


def test_cursors_log_and_the_editors_copy_of_it_are_one_session(memd, home):
    def line(role, *blocks):
        return {"role": role, "message": {"content": blocks}}

    (project := home / "my.web-shop").mkdir()
    path = home / ".cursor/projects" / re.sub(r"\W", "-", str(project))[1:] / f"agent-transcripts/{ID}/{ID}.jsonl"
    again = line("user", text("<attached_files>a.py</attached_files>\n<user_query>\nagain\n</user_query>"))
    own = {"type": "tool_use", "name": "CallMcpTool", "input": {"server": "user-memd", "toolName": "search"}}
    append(path, again, line("assistant", text("Done.\n\n[REDACTED]")))
    memd.settle()
    append(path, again, line("assistant", text("[REDACTED]"), own))
    said = [("user", "again"), ("assistant", "Done."), ("user", "again"), ("tool", "user-memd/search")]
    assert memd.said() == said
    use = {"name": "mcp_memd_search", "rawArgs": "{}", "result": "an old note"}
    bubbles = [(1, "again", None), (2, "Done.", None), (1, "again", None), (2, "", use), (2, "Tw", None)]
    schema = "CREATE TABLE cursorDiskKV (key UNIQUE, value);"
    with Writer(home / ".config/Cursor/User/globalStorage/state.vscdb", schema) as db:
        for number, (kind, words, tool) in enumerate(bubbles):
            db.put("cursorDiskKV", f"bubbleId:{ID}:{number}", {"type": kind, "text": words, "toolFormerData": tool})
        headers = [{"bubbleId": str(number), "type": bubble[0]} for number, bubble in enumerate(bubbles)]
        db.put("cursorDiskKV", f"composerData:{ID}", {"name": "Again", "fullConversationHeadersOnly": headers})
        memd.settle()
        db.put("cursorDiskKV", f"bubbleId:{ID}:4", {"type": 2, "text": "Twice."})
        assert memd.said() == [*said[:3], ("tool", "mcp_memd_search"), ("tool", "(recalled)"), ("assistant", "Twice.")]
    (session,) = memd.sessions()
    assert (session["project"], resume(memd, session)) == (str(project), f"cursor-agent --resume {ID}")


def test_aiders_history_is_read_once_however_it_grows_moves_or_is_saved(memd, home, project):
    memd.call("sources.add", path=str(home.path))
    path, cut = project / ".aider.chat.history.md", HISTORY.index("Fixed.") + 3
    for piece in (HISTORY[:cut], HISTORY[cut:]):
        append(path, piece.encode())
        memd.settle()
    assert memd.said() == AIDER_SAID
    path.write_bytes(HISTORY.replace("\n", "\r\n").encode("utf-16"))
    assert memd.said() == AIDER_SAID
    path.write_text(HISTORY)
    for day in ("02", "03"):
        append(path, f"\n# aider chat started at 2026-03-{day} 10:00:00\n\n#### fix it  \n".encode())
        memd.settle()
    moved = project.rename(home / "store")
    assert sorted((each["messages"], each["project"]) for each in memd.sessions()) == [
        (count, str(moved)) for count in (1, 1, len(AIDER_SAID))
    ]
    assert resume(memd, memd.sessions()[0]) == "aider --restore-chat-history"


def test_aiders_history_is_found_where_a_session_ran_unless_git_tracks_it(memd, home):
    for name in ("mine", "cloned"):
        home.git(home / name, "init")
        append(home / name / ".aider.chat.history.md", HISTORY.replace("price", name).encode())
        Claude(home, home / name).user("hello")
    home.git(home / "cloned", "add", ".")
    assert [each["project"] for each in memd.sessions(agent="aider")] == [str(home / "mine")]


@pytest.mark.parametrize(
    ("tool", "ours"),
    [("mcp-memd-search", True), ("tool_memd_search", True), ("tool_x7_search", False), ("memdump", False)],
)
def test_memds_tools_are_told_from_others(tool, ours):
    assert own_calls.is_memd_tool(tool) == ours
