"""What memd's clients may import."""

import ast
import subprocess
import sys

import pytest

from tests.support.folders import ROOT

PRINT_CLIENT_IMPORTS = """
import sys
before = set(sys.modules)
import memd.client, memd.cli.parser
print(*set(sys.modules) - before)
"""
HOOK_FILES = [
    "cli/main.py",
    "cli/hook.py",
    "sdk/hook_events.py",
    "system/launch.py",
    "system/paths.py",
    "claims.py",
    "client.py",
]


def test_clients_import_only_the_standard_library():
    done = subprocess.run([sys.executable, "-c", PRINT_CLIENT_IMPORTS], capture_output=True, text=True, check=True)
    packages = {name.partition(".")[0] for name in done.stdout.split()}
    assert packages - sys.stdlib_module_names == {"memd"}


@pytest.mark.parametrize("file", HOOK_FILES)
def test_the_hook_uses_no_private_module_of_python(file):
    """They change without notice: `_json` did in 3.15, and a hook that fails does so in silence."""
    imported = set()
    for node in ast.walk(ast.parse((ROOT / "memd" / file).read_text())):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    assert {module for module in imported if module.startswith("_")} <= {"__future__"}
