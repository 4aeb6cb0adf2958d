"""The desktop's clipboard, for terminals that ignore the escape sequence that Textual copies with."""

import os
import shutil
import subprocess
from contextlib import suppress

_TOOLS = (
    ("HOME", ["pbcopy"]),
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("TMUX", ["tmux", "load-buffer", "-w", "-"]),
)


def copy(text: str) -> None:
    for variable, command in _TOOLS:
        if os.environ.get(variable) and shutil.which(command[0]):
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=3, check=True)
                return
