"""Take what a person typed out of what an agent or an editor wraps around it.

The hook loads this module, so its imports are kept cheap: see `memd.system`.
"""

import re

_ELEMENTS = (
    r"ide_[a-z_]+",  # Claude Code: <ide_opened_file>
    r"system[-_]reminder",  # Claude Code, Copilot and OpenCode
    r"local-command-[a-z]+",  # As in "<local-command-stdout>"
    r"[a-z]+[-_]notification",  # As in "<task-notification>"
    r"teammate-message|scheduled-task|heartbeat",  # Sent by a program in the person's place
    r"[a-z]+[-_]context",  # Codex: <environment_context>, Gemini: <session_context>
    r"user_instructions|turn_aborted|skill|image",  # Codex
    r"additional_data|attached_files|user_info",  # Cursor
    r"current_datetime|attachments|editorContext|reminder(?:Instructions)?",  # Copilot
    r"file(?= name=)",  # pi: <file name="a.py">
    r"memd-recall",
)
_OPENING = re.compile(rf"<({'|'.join(_ELEMENTS)})(?=[\s>])")
_REQUEST_ELEMENTS = ("user_query", "userRequest")  # Cursor, Copilot
_CODEX_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_CODEX_COMMENT = "\n## Comment "
_CODEX_EDITOR = "# Context from my IDE"
_GEMINI_FILES = "--- Content from referenced files ---"
_GEMINI_EDITOR = re.compile(
    r"Here is (?:a summary of changes in )?the user's editor context[^\n]{0,200}\s+```json\n.*?\n```", re.DOTALL
)
_PLACEHOLDER = re.compile(r"\[(?:Image|Pasted text)[ :][^\]\n]{0,200}\]")  # As in "[Image #1]"


def typed_text(prompt: str) -> str:
    """Return the person's own words in a prompt. They are empty if a program sent all of it."""
    text = _without_elements(prompt).strip()
    for name in _REQUEST_ELEMENTS:
        _, _, after_opening = text.partition(f"<{name}>")
        inside, closed, _ = after_opening.rpartition(f"</{name}>")
        if closed:
            text = inside
    if text.startswith("# "):
        text = _codex_request(text)
    if editor := _GEMINI_EDITOR.match(text):
        text = text[editor.end() :]
    text, _, _ = text.partition(_GEMINI_FILES)
    return _PLACEHOLDER.sub("", text).strip()


def _without_elements(text: str) -> str:
    """Remove the wrapping elements. A tag with no end is left, as someone may be writing about it."""
    kept = []
    position = 0
    unclosed = set()
    for opening in _OPENING.finditer(text):
        name = opening[1]
        if opening.start() < position or name in unclosed:
            continue
        closing = f"</{name}>"
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(name)
            continue
        kept.append(text[position : opening.start()])
        position = end + len(closing)
    return "".join([*kept, text[position:]])


def _codex_request(text: str) -> str:
    """Return the request and the comments on a diff, which follow the editor's state under headings of their own."""
    context, *request = _CODEX_REQUEST.split(text, maxsplit=1)
    comments = [part.partition("\nComment:")[2] for part in context.split(_CODEX_COMMENT)[1:]]
    if request or any(comments):
        return "\n\n".join(part.strip() for part in [*comments, *request])
    return "" if text.startswith(_CODEX_EDITOR) else text
