"""Sessions about Acme, a client whose folder the tests exclude."""

import json
import uuid
from hashlib import sha256

from tests.support.writers import Claude, Gemini, append

ACME = "/home/dev/clients/acme"
MERGER = "The Acme merger closes on 4 May."


def exclude(home, *patterns, table="exclude", key="projects"):
    """Set a list of folder patterns in the settings. By default, exclude the clients' folders."""
    home.configure(f"[{table}]\n{key} = {json.dumps(patterns or ['/home/dev/clients/*'])}")


def exported_text(memd):
    """Return all that the store holds, as one text."""
    return json.dumps(memd.call("export")["rows"])


def write_cursor_chat(home, slug, text):
    """Write a session of Cursor, which names its folder only by a slug."""
    name = uuid.uuid4()
    line = {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}
    append(home / f".cursor/projects/{slug}/agent-transcripts/{name}/{name}.jsonl", line)


def write_gemini_chat(home, folder, text):
    """Write a session of Gemini CLI, which names its folder only by a hash."""
    digest = sha256(str(folder).encode()).hexdigest()
    Gemini(home, digest, digest).say("user", text)


def visit_acme(home):
    """Write and return a session whose first turn works in Acme's folder, and whose second does not."""
    chat = Claude(home, "/home/dev").user("go to the client's folder")
    chat.cwd = f"{ACME}/docs"
    chat.tool("Bash", {"command": "cat plan"}, MERGER)
    chat.cwd = "/home/dev"
    chat.assistant(f"It says: {MERGER}")
    return chat.user("now tidy my dotfiles").assistant("Tidied the dotfiles.")
