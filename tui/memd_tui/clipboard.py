"""The desktop's clipboard, for terminals that ignore the escape sequence that Textual copies with."""

import os
import shutil
import subprocess
from contextlib import suppress

_TIMEOUT_SECONDS = 3
# Each command is tried only if the environment variable beside it is set.
_TOOLS = (
    ("HOME", ["pbcopy"]),  # For macOS. HOME is always set.
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("TMUX", ["tmux", "load-buffer", "-w", "-"]),
)


def copy(text: str) -> None:
    """Copy *text* with the first clipboard program that is installed and works. If there is none, do nothing."""
    for variable, command in _TOOLS:
        if os.environ.get(variable) and shutil.which(command[0]):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    command,
                    input=text.encode(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_TIMEOUT_SECONDS,
                    check=True,
                )
                return
