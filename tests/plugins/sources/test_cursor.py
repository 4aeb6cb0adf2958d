"""The source plugin for Cursor."""

import re

from tests.plugins.sources.resuming import resume_command
from tests.support.databases import Writer, text
from tests.support.writers import append

ID = "00000000-0000-4000-8000-000000000001"


def test_a_log_is_one_session_with_the_editors_copy_of_it(memd, home):
    def line(role, *blocks):
        return {"role": role, "message": {"content": blocks}}

    project = home / "my.web-shop"
    project.mkdir()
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
    assert (session["project"], resume_command(memd, session)) == (str(project), f"cursor-agent --resume {ID}")
