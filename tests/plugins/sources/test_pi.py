"""The source plugin for Pi."""

from memd_plugins.sources.pi import Pi
from tests.plugins.sources.resuming import resume_command
from tests.support.databases import text
from tests.support.writers import append

ID = "00000000-0000-4000-8000-000000000001"


def test_each_message_is_kept_once_however_pi_copies_it(memd, home):
    call = {"type": "toolCall", "id": "1", "name": "read", "arguments": {"path": "a.py"}}
    messages = [
        {"role": "user", "content": '<file name="a.py">x</file>\nprice the basket'},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, text("Looking."), call]},
        {"role": "toolResult", "toolCallId": "1", "content": [text("x = 9")]},
        {"role": "bashExecution", "command": "memd search basket", "output": "an old note"},
    ]
    entries = [{"type": "message", "timestamp": 1_780_000_000 + n, "message": m} for n, m in enumerate(messages)]
    entries += [{"type": "compaction", "timestamp": 1_780_000_009, "summary": "Priced."}]
    header = {"type": "session", "id": ID, "cwd": "/home/dev/shop"}
    folder = home / ".pi/agent/sessions/--shop--"
    path = append(folder / f"2026_{ID}.jsonl", header, *entries)
    said = memd.said()
    assert [words for _, words in said[:4]] == ["price the basket", "Looking.", "read\npath: a.py", "x = 9"]
    assert said[-2:] == [("tool", "(recalled)"), ("other", "Priced.")]
    path.unlink()
    append(path, header, *(entry | {"id": f"{number:08x}"} for number, entry in enumerate(entries)))
    assert memd.said() == said
    assert resume_command(memd, memd.sessions()[0]) == f"pi --session {ID}"
    append(folder / "2026_branch.jsonl", header | {"id": "branch"}, *entries)
    assert len(memd.sessions()) == 2
    assert len(memd.hits("priced looking", role="assistant")) == 1


def test_sessions_are_read_where_the_settings_put_them(memd, home):
    append(home / ".pi/agent/settings.json", {"sessionDir": "~/chats"})
    prompt = {"type": "message", "message": {"role": "user", "content": "price the basket"}}
    append(home / f"chats/2026_{ID}.jsonl", {"type": "session", "id": ID, "cwd": "/home/dev/shop"}, prompt)
    assert memd.said() == [("user", "price the basket")]


def test_a_variable_can_name_a_folder_of_sessions(home):
    assert home / "chats" in Pi().default_folders(home / "user", {"PI_CODING_AGENT_SESSION_DIR": str(home / "chats")})
