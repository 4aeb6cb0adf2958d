"""The same piece of work, as each of several agents records it.

The person asks for a fix. The agent mistypes a command, runs it rightly, edits app.py and replies. The real programs
wrote the files in tests/data/agents against a scripted model; their paths are changed and their own prompts cut. The
other samples follow the agents' source code.
"""

import json
import sqlite3
from contextlib import closing
from hashlib import md5
from pathlib import Path

import zstandard

from tests.support.databases import text
from tests.support.writers import append

RECORDED = Path(__file__).parents[2] / "data/agents"
SHOP = "/home/dev/shop"
PROMPT = "Fix the greeting in app.py. Remember that we deploy on Fridays."
REPLY = "The greeting is fixed."
NOT_FOUND = "bash: line 1: pyton3: command not found"
TIME = 1_780_000_000_000
CODE = ".config/Code/User"
ID = "00000000-0000-4000-8000-000000000001"
QWEN_ID = "42023276-68a6-4d3c-b738-78dcb36d6196"
CLINE_ID = "1798751903492_g2eft"


def write(path, value):
    """Write a whole file: bytes as they are, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
    return path


def copy(name, path):
    return write(path, (RECORDED / name).read_bytes())


def run_sql(path, script, *rows):
    """Run a script on a database, and then each query with its values."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"PRAGMA synchronous = OFF; {script}")
        for query, *values in rows:
            db.execute(query, values)
    return path


def said_at_top(memd):
    """Return the roles and texts of the only session that is no subagent's."""
    (session,) = memd.sessions(subagents=False)
    return memd.said(session)


def qwen(home):
    project = home / ".qwen/projects/-home-dev-shop"
    copy("qwen-subagent.jsonl", project / f"subagents/{QWEN_ID}/agent-general-purpose-call_5.jsonl")
    return copy("qwen.jsonl", project / f"chats/{QWEN_ID}.jsonl")


def droid(home):
    project = home / ".factory/sessions/-home-dev-shop"
    copy("droid-settings.json", project / f"{ID}.settings.json")
    return copy("droid.jsonl", project / f"{ID}.jsonl")


def kimi(home):
    folder = home / f".kimi-code/sessions/wd_shop_8eb93ccaa60b/session_{ID}"
    copy("kimi-state.json", folder / "state.json")
    copy("kimi-subagent.jsonl", folder / "agents/agent-0/wire.jsonl")
    return copy("kimi.jsonl", folder / "agents/main/wire.jsonl")


def kimi_cli(home):
    copy("kimi-cli-folders.json", home / ".kimi/kimi.json")
    return copy("kimi-cli.jsonl", home / f".kimi/sessions/{md5(SHOP.encode()).hexdigest()}/{ID}/wire.jsonl")


def cline(home):
    folder = home / f".cline/data/sessions/{CLINE_ID}"
    copy("cline-manifest.json", folder / f"{CLINE_ID}.json")
    copy("cline-subagent.json", folder / "agent_1a0cbb36.messages.json")
    return copy("cline.json", folder / f"{CLINE_ID}.messages.json")


def cline_task(home):
    folder = home / f"{CODE}/globalStorage/saoudrizwan.claude-dev/tasks/1798751952657"
    copy("cline-task-screen.json", folder / "ui_messages.json")
    return copy("cline-task.json", folder / "api_conversation_history.json")


def continue_cli(home):
    return copy("continue.json", home / f".continue/sessions/{ID}.json")


def kilo(home):
    return run_sql(home / ".local/share/kilo/kilo.db", (RECORDED / "kilo.sql").read_text())


def roo_task(home, prompt, *steps, editor=CODE, extension="rooveterinaryinc.roo-cline", id=ID, **about):
    """Write a task. A step is a tool, its arguments and its result."""
    details = text(f"<environment_details>\n# Current Workspace Directory ({SHOP}) Files\n</environment_details>")
    messages = [("user", [text(f"<user_message>\n{prompt}\n</user_message>"), details])]
    for number, (tool, arguments, result) in enumerate(steps):
        messages.append(("assistant", [{"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}]))
        if result:
            messages.append(
                ("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": result}, details])
            )
    history = [{"role": role, "content": content, "ts": TIME + n} for n, (role, content) in enumerate(messages)]
    folder = home / f"{editor}/globalStorage/{extension}/tasks/{id}"
    if about:
        write(folder / "history_item.json", about)
    return write(folder / "api_conversation_history.json", history)


def roo(home, **place):
    ran = f"Command executed in terminal within working directory '{SHOP}'."
    failed = f"{ran} Command execution was not successful.\nExit code: 127\nOutput:\n{NOT_FOUND}"
    return roo_task(
        home,
        PROMPT,
        ("execute_command", {"command": "pyton3 app.py", "cwd": None}, failed),
        ("execute_command", {"command": "python3 app.py"}, f"{ran} Exit code: 0\nOutput:\nhelo"),
        ("apply_diff", {"path": "app.py", "diff": "helo\n=======\nhello"}, '{"path":"app.py","operation":"modified"}'),
        ("attempt_completion", {"result": REPLY}, None),
        **place,
    )


def kilo_task(home):
    return roo(home, extension="kilocode.kilo-code")


def vscode_command(command, output=None, code=None, **fields):
    data = {"kind": "terminal", "commandLine": {"original": command}, "cwd": {"path": SHOP, "scheme": "file"}}
    if code is not None:
        data |= {"terminalCommandOutput": {"text": output}, "terminalCommandState": {"exitCode": code}}
    call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": command}
    return call | {"isConfirmed": {"type": 4}, "toolSpecificData": data, **fields}


def vscode_request(number, prompt, *response, **fields):
    request = {"requestId": f"request_{number}", "timestamp": TIME + number, "message": {"text": prompt}}
    return request | {"response": response, **fields}


def vscode_workspace(home, name="a1", editor=CODE):
    """Make the storage of a workspace, and return the folder of its chats."""
    folder = home / f"{editor}/workspaceStorage/{name}"
    write(folder / "workspace.json", {"folder": f"file://{SHOP}"})
    return folder / "chatSessions"


def vscode(home, **place):
    uri = {"path": f"{SHOP}/app.py", "scheme": "file"}
    edit = {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": 'print("hello")'}], []], "done": True}
    fence = {"value": "\n```\n"}
    response = ["requests", 0, "response"]
    commands = [vscode_command("pyton3 app.py", NOT_FOUND, 127), vscode_command("python3 app.py", "helo\r\n", 0)]
    return append(
        vscode_workspace(home, **place) / f"{ID}.jsonl",
        {"kind": 0, "v": {"version": 3, "sessionId": ID, "requests": [], "inputState": {"inputText": "a draft"}}},
        {"kind": 2, "k": ["requests"], "v": [vscode_request(1, PROMPT, {"kind": "thinking", "value": "hm"})]},
        {"kind": 2, "k": response, "v": [{"value": "I will run it."}, vscode_command("pyton3 app.py")]},
        {"kind": 2, "k": response, "i": 2, "v": commands},
        {"kind": 1, "k": ["customTitle"], "v": "Greeting"},
        {"kind": 3, "k": ["inputState"]},
        {"kind": 2, "k": response, "v": [fence, {"kind": "codeblockUri", "uri": uri}, edit, fence, {"value": REPLY}]},
    )


GOOSE_SCHEMA = """
    CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, name, session_type, working_dir, created_at, updated_at,
        parent_session_id);
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content_json,
        created_timestamp, metadata_json);"""


def goose_step(call, tool, arguments, output, **result):
    request = {"status": "success", "value": {"name": tool, "arguments": arguments}}
    response = {"status": "success", "value": {"content": [text(output)], **result}}
    return [
        ("assistant", {"type": "toolRequest", "id": call, "toolCall": request}, True),
        ("user", {"type": "toolResponse", "id": call, "toolResult": response}, True),
    ]


def goose_session(home, *messages, id="20260528_1", kind="user", parent=None, created="2026-05-28 20:00:00"):
    """Write a session anew. A message is a role, a block and whether the person sees it."""
    rows = [
        ("INSERT OR REPLACE INTO sessions VALUES (?, 'Greeting', ?, ?, ?, ?, ?)", id, kind, SHOP, created, 0, parent),
        ("DELETE FROM messages WHERE session_id = ?", id),
    ]
    for number, (role, block, is_shown) in enumerate(messages):
        values = (id, role, json.dumps([block]), TIME // 1000 + number, json.dumps({"userVisible": is_shown}))
        rows.append(("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", *values))
    return run_sql(home / ".local/share/goose/sessions/sessions.db", GOOSE_SCHEMA, *rows)


def goose(home):
    failure = {"isError": True, "structuredContent": {"exit_code": 127}}
    return goose_session(
        home,
        ("user", text(PROMPT), True),
        *goose_step(
            "1", "shell", {"command": "pyton3 app.py"}, f"{NOT_FOUND}\n\nCommand exited with code 127", **failure
        ),
        *goose_step("2", "shell", {"command": "python3 app.py"}, "helo", structuredContent={"exit_code": 0}),
        *goose_step("3", "developer__text_editor", {"command": "str_replace", "path": "app.py"}, "Edited."),
        ("user", text("Your context was compacted."), False),
        ("assistant", text(REPLY), True),
    )


def zed_step(tool, arguments, output, is_error=False):
    use = {"id": "t", "name": tool, "input": arguments}
    result = {"tool_use_id": "t", "is_error": is_error, "content": [{"Text": output}]}
    return {"Agent": {"content": [{"Thinking": {"text": "hm"}}, {"ToolUse": use}], "tool_results": {"t": result}}}


def zed_thread(home, *messages, id=ID, parent=None, day=28):
    schema = "CREATE TABLE IF NOT EXISTS threads (id PRIMARY KEY, summary, updated_at, data_type, data, parent_id,"
    data = zstandard.compress(json.dumps({"messages": messages}).encode())
    values = (id, f"2026-05-{day}T20:00:00.123456789+00:00", data, parent, SHOP)
    row = ("INSERT OR REPLACE INTO threads VALUES (?, 'Greeting', ?, 'zstd', ?, ?, ?)", *values)
    return run_sql(home / ".local/share/zed/threads/threads.db", f"{schema} folder_paths);", row)


def zed(home):
    failed = f'Command "pyton3 app.py" failed with exit code 127.\n\n```\n{NOT_FOUND}\n```'
    return zed_thread(
        home,
        {"User": {"id": ID, "content": [{"Text": PROMPT}]}},
        zed_step("terminal", {"command": "pyton3 app.py", "cd": "shop"}, failed),
        zed_step("terminal", {"command": "python3 app.py", "cd": SHOP}, "```\nhelo\n```"),
        zed_step("edit_file", {"path": "shop/app.py", "mode": "edit"}, "Edited shop/app.py"),
        "Resume",
        {"Agent": {"content": [{"Text": REPLY}], "tool_results": {}}},
    )


AGENTS = {
    cline: "cline",
    cline_task: "cline",
    continue_cli: "continue",
    droid: "droid",
    goose: "goose",
    kilo: "kilo",
    kilo_task: "kilo",
    kimi: "kimi",
    kimi_cli: "kimi",
    qwen: "qwen",
    roo: "roo",
    vscode: "vscode",
    zed: "zed",
}
"""Each function writes its sample into a home folder, and returns the main file."""
