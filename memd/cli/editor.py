"""Let the person edit a text in their own editor: `$VISUAL`, `$EDITOR` or else `vi`."""

import os
import subprocess
import tempfile

from memd.errors import Invalid
from memd.system.saved_text import decode_saved


def edit_in_editor(text: str) -> tuple[str, str]:
    """Return *text* as the editor leaves it, and the path of the private file that holds it, for the caller to delete.

    Raises:
        Invalid: The editor exited with an error, or saved something that is not text.
    """
    descriptor, path = tempfile.mkstemp(prefix="memd-", suffix=".txt")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text + "\n")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through a shell, as git runs it, since the variable may hold arguments.
    exit_code = subprocess.run(["/bin/sh", "-c", f'{editor} "$1"', "sh", path]).returncode
    if exit_code:
        os.unlink(path)
        raise Invalid(f"{editor} exited with {exit_code}, so nothing was changed. Set $EDITOR, or use --text.")
    with open(path, "rb") as edited:
        raw = edited.read()
    try:
        return decode_saved(raw), path
    except Invalid as error:
        raise Invalid(f"Cannot read {path}, so nothing was changed: {error}") from None
