"""Write the JavaScript file through which an agent with no hook commands calls `memd hook`.

The file has three parts: the command, the functions of `extension.js` that run it, and the agent's own handlers.
"""

import json
from contextlib import suppress
from pathlib import Path

from memd.ingest.agent_settings import Extension

_FIRST_LINE = "// Written by `memd connect`, which overwrites any change. `memd disconnect` removes it."
_BEFORE_COMMAND = "const HOOK_COMMAND = "


def text_of(extension: Extension, command: list[str]) -> str:
    """Return the file's text. *command* is the hook's program and arguments."""
    head = f"{_FIRST_LINE}\n{_BEFORE_COMMAND}{json.dumps(command)};\n"
    shared = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    return "\n".join([head, shared, extension.handlers.read_text(encoding="utf-8")])


def is_own(text: str) -> bool:
    """Return whether memd wrote a file."""
    return text.startswith(_FIRST_LINE)


def command_in(text: str) -> list[str] | None:
    """Return the command that a file of memd's runs, or None for any other file."""
    _, _, rest = text.partition(_BEFORE_COMMAND)
    if is_own(text):
        with suppress(ValueError, TypeError):
            return [str(word) for word in json.JSONDecoder().raw_decode(rest)[0]]
    return None
