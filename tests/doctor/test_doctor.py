"""`memd doctor`."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from memd.doctor import checks
from memd.index.keywords import KeywordIndex, MessageTerms
from memd.system.paths import Paths
from tests.support.homes import MEMD
from tests.support.writers import Claude


def faults(findings):
    """Return the fix of each fault, by the name of its check."""
    return {finding["check"]: finding["fix"] for finding in findings if finding["level"] == "fault"}


def daemon_faults(memd):
    return faults(memd.call("doctor")["findings"])


def all_files(home):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in home.root.rglob("*") if path.is_file()}


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


@pytest.fixture
def healthy(memd, home):
    """A running memd that has read a transcript, and watches the folder `watched`."""
    Claude(home).user("The heron project is early.")
    (home / "watched").mkdir()
    memd.call("sources.add", path=str(home / "watched"))
    assert memd.settle()
    return memd


@pytest.fixture
def broken_home(healthy, home):
    """A home where memd is stopped, with four faults."""
    healthy.stop()
    (home / "watched").rmdir()
    next((home.data / "keywords").glob("*/*.idx")).write_bytes(b"junk" * 9)
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"memd": {"command": "/old/memd", "args": ["mcp"]}}}))
    home.data.chmod(0o755)
    return home


def test_a_healthy_home_has_no_fault(healthy):
    assert daemon_faults(healthy) == {}


def test_an_agent_that_deletes_its_transcripts_is_noted(healthy):
    findings = healthy.call("doctor")["findings"]
    assert any("30 days (cleanupPeriodDays)" in finding["detail"] for finding in findings)


def test_without_the_daemon_faults_are_reported_with_no_file_changed(broken_home):
    files_before = all_files(broken_home)
    doctor = broken_home.cli("doctor", "--json")
    assert doctor.returncode == 1
    assert list(faults(json.loads(doctor.stdout)["findings"])) == ["keywords", "sources", "permissions", "claude"]
    assert all_files(broken_home) == files_before


def test_each_fix_that_is_named_works(broken_home):
    fixes = faults(checks.examine(Paths())["findings"]).values()
    env = os.environ | {"PATH": f"{os.path.dirname(MEMD)}:{os.environ['PATH']}"}
    subprocess.run(" && ".join(fixes), shell=True, check=True, capture_output=True, env=env)
    doctor = broken_home.cli("doctor")
    assert doctor.returncode == 0, doctor.stdout
    assert "Every message is indexed" in doctor.stdout


def test_an_index_that_lacks_messages_is_a_fault(memd, home):
    memd.save("one", "two")
    memd.settle()
    memd.stop()
    index = KeywordIndex(only(home.data / "keywords", "*"))
    index.add([MessageTerms(1, index.last_seq, "", passages=[])])
    index.commit()
    index.close()
    memd.settle()
    assert list(daemon_faults(memd)) == ["keywords"]


def test_a_full_disk_is_a_fault(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert list(faults(checks.examine(Paths())["findings"])) == ["disk"]


def test_a_config_that_was_broken_after_the_start_is_a_fault(memd, home):
    memd.settle()
    home.configure("[http]\nprot = 1")
    assert list(daemon_faults(memd)) == ["settings"]


def test_a_new_home_has_no_fault():
    assert faults(checks.examine(Paths())["findings"]) == {}


def test_a_new_home_is_not_even_created(home):
    checks.examine(Paths())
    assert not home.data.exists()


@pytest.mark.long
def test_damaged_vectors_are_a_fault_until_the_next_start_makes_them_again(memd, home, with_model):
    memd.save("The customer was billed twice.")
    memd.settle()
    memd.stop()
    values = only(home.data / "vectors", "*/values.bin")
    values.write_bytes(bytes(reversed(values.read_bytes())))
    assert faults(checks.examine(Paths())["findings"]) == {"vectors": "memd reindex --embeddings"}
    memd.settle()
    assert memd.hits("duplicate payment charges", mode="semantic")
    assert daemon_faults(memd) == {}
