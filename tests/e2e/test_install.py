"""memd on Pythons and machines other than the one that it was written on."""

import ast
import json
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.folders import ROOT
from tests.support.writers import Claude


@pytest.fixture
def without_fastembed(home, with_model):
    """Run commands in an installation that has every package but fastembed and onnxruntime, as on Python 3.15."""
    folder = home.root / "venv"
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(("fastembed", "onnxruntime")):
            (packages / package.name).symlink_to(package)

    def run(*words):
        command = [folder / "bin/python", "-m", "memd", *words]
        return subprocess.run(command, cwd=home.path, capture_output=True, text=True, timeout=120)

    return run


def test_without_fastembed_memd_searches_by_keyword_says_why_and_does_not_retry(home, without_fastembed):
    Claude(home).user("The heron export takes nine minutes.")
    assert "nine minutes" in without_fastembed("search", "heron").stdout

    status = json.loads(without_fastembed("status", "--json").stdout)
    assert status["model"]["state"] == "off"
    assert "install memd again with Python 3.13" in status["model"]["detail"]
    assert status["pending"]["embeddings"] == 0
    assert status["problems"] == []
    assert not home.files_holding("No embedding model")
    for command in ("status", "doctor"):
        assert "onnxruntime is not installed" in " ".join(without_fastembed(command).stdout.split())


def test_the_hook_uses_no_private_module_of_python():
    """They change without notice: `_json` did in 3.15, and a hook that fails does so in silence."""
    imported = set()
    for name in ("cli/main.py", "cli/hook.py", "hooks.py", "launch.py", "paths.py", "claims.py", "client.py"):
        for node in ast.walk(ast.parse((ROOT / "memd" / name).read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {module for module in imported if module.startswith("_")} <= {"__future__"}
