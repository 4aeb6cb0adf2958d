"""memd's two themes, and which one the person last chose."""

from contextlib import suppress
from pathlib import Path

from textual.theme import Theme

from memd.system.paths import Paths

DARK = Theme(
    "memd-dark",
    primary="#7aa2f7",
    secondary="#bb9af7",
    accent="#5fd0c5",
    warning="#e8b86d",
    error="#f7768e",
    success="#9ece6a",
    foreground="#d5dae8",
    background="#14161f",
    surface="#1c1f2b",
    panel="#272b3b",
    variables={"input-selection-background": "#7aa2f7 35%"},
)
LIGHT = Theme(
    "memd-light",
    primary="#2d5fc4",
    secondary="#7d45c0",
    accent="#0b7d74",
    warning="#a86500",
    error="#c2304d",
    success="#3d7a1f",
    foreground="#262a36",
    background="#fbfaf7",
    surface="#f0eee8",
    panel="#e2dfd6",
    dark=False,
    variables={"input-selection-background": "#2d5fc4 25%"},
)
_FILE_NAME = "theme"
_WHITE_BACKGROUNDS = ("7", "15")  # ANSI colour numbers.


def load_choice(paths: Paths) -> str:
    """Return the name of the theme that was last chosen, or at first of the one that suits the terminal."""
    with suppress(OSError, ValueError):
        return Path(paths.data, _FILE_NAME).read_text().strip()
    background = paths.env.get("COLORFGBG", "").rpartition(";")[2]  # Some terminals set this, as in "0;15".
    return LIGHT.name if background in _WHITE_BACKGROUNDS else DARK.name


def save_choice(paths: Paths, name: str) -> None:
    """Remember a theme for the next run, if the data folder can be written to."""
    with suppress(OSError):
        Path(paths.data, _FILE_NAME).write_text(name + "\n")
