"""Find where VS Code and the editors that are built on it keep their data, and read their URIs."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

_EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf")
_OTHER_FOLDERS = (
    ".vscode-server/data",
    ".vscode-server-insiders/data",
    ".vscodium-server/data",
    ".cursor-server/data",
    ".windsurf-server/data",
    ".local/share/code-server",
    ".var/app/com.visualstudio.code/config/Code",
    ".var/app/com.vscodium.codium/config/VSCodium",
)


def user_folders(home: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the `User` folder of each editor, or editor's remote server, that has been used."""
    settings_folders = (Path(env.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support")
    folders = [f"{settings}/{editor}" for settings in settings_folders for editor in _EDITORS]
    folders += [f"{home}/{name}" for name in _OTHER_FOLDERS]
    return [Path(folder, "User") for folder in folders if os.path.isdir(f"{folder}/User")]


def extension_folders(home: Path, env: Mapping[str, str], extension: str) -> list[Path]:
    """Return an extension's own folder in each editor where it has been used."""
    folders = (user / "globalStorage" / extension for user in user_folders(home, env))
    return list(filter(os.path.isdir, folders))


def path_of(uri: object) -> str | None:
    """Return the absolute path in a URI, which is a string or VS Code's object for one. A plain path stays as it is."""
    if isinstance(uri, dict):
        uri = uri.get("path")
    elif isinstance(uri, str) and uri.startswith(("file://", "vscode-remote://")):
        uri = unquote(urlsplit(uri).path)
    return uri if isinstance(uri, str) and uri.startswith("/") else None
