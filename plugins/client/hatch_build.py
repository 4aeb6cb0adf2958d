"""Gather the light client's files from the repository.

They are installed under `memd_client/`, which `memd_client.pth` adds to the end of Python's path. So the client and
`agent-memd` offer the same imports but share no file: either can be uninstalled, and with both, `agent-memd` is used.
"""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PATTERNS = (
    "memd/__init__.py",
    "memd/py.typed",
    "memd/claims.py",
    "memd/client.py",
    "memd/errors.py",
    "memd/protocol/**/*.py",
    "memd/sdk/*.py",
    "memd/system/*.py",
    "memd/text/*.py",
    "plugins/memd_hooks/*.py",
    "plugins/memd_plugins/*.py",
    "plugins/memd_plugins/py.typed",
)


class ClientFiles(BuildHookInterface):
    """Adds the files to a wheel or an sdist."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Name each file with its place in the distribution. An sdist keeps them in `source/`."""
        here = Path(self.root)
        root = here / "source" if (here / "PKG-INFO").exists() else here.parent.parent
        for pattern in PATTERNS:
            for file in root.glob(pattern):
                name = file.relative_to(root).as_posix()
                in_wheel = f"memd_client/{name.removeprefix('plugins/')}"
                build_data["force_include"][str(file)] = f"source/{name}" if self.target_name == "sdist" else in_wheel
