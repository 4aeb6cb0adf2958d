"""memd in an installation that lacks the libraries for search by meaning."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.writers import Claude

pytestmark = pytest.mark.e2e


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


def test_without_fastembed_memd_settles_for_keywords_and_says_why(home, without_fastembed):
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
