"""`memd doctor`."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

from memd.doctor import checks
from memd.index.keywords import KeywordIndex
from memd.system.paths import Paths
from tests.support.homes import MEMD
from tests.support.writers import Claude


def faults(findings):
    return {each["check"]: each["fix"] for each in findings if each["level"] == "fault"}


def files(home):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in home.root.rglob("*") if path.is_file()}


def test_without_the_daemon_it_changes_nothing_and_each_fix_that_it_names_works(memd, home):
    Claude(home).user("The heron project is early.")
    (home / "gone").mkdir()
    memd.call("sources.add", path=str(home / "gone"))
    assert memd.settle() and faults(found := memd.call("doctor")["findings"]) == {}
    assert any("30 days (cleanupPeriodDays)" in each["detail"] for each in found)
    memd.stop()
    (home / "gone").rmdir()
    next((home.data / "keywords").glob("*/*.idx")).write_bytes(b"junk" * 9)
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"memd": {"command": "/old/memd", "args": ["mcp"]}}}))
    home.data.chmod(0o755)
    before, done = files(home), home.cli("doctor", "--json")
    assert (done.returncode, files(home)) == (1, before)
    fixes = faults(json.loads(done.stdout)["findings"])
    assert list(fixes) == ["keywords", "sources", "claude", "permissions"]
    env = os.environ | {"PATH": f"{os.path.dirname(MEMD)}:{os.environ['PATH']}"}
    subprocess.run(" && ".join(fixes.values()), shell=True, check=True, capture_output=True, env=env)
    done = home.cli("doctor")
    assert done.returncode == 0 and "Every message is indexed" in done.stdout, done.stdout


def test_it_finds_an_index_that_lacks_messages_a_full_disk_and_a_broken_config(memd, home, monkeypatch):
    memd.save("one", "two")
    memd.settle()
    memd.stop()
    index = KeywordIndex(next((home.data / "keywords").iterdir()))
    index.add(1, index.through, "", passages=[])
    index.commit()
    index.close()
    memd.settle()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    home.configure("[http]\nprot = 1")
    assert list(faults(memd.call("doctor")["findings"])) == ["settings", "keywords", "disk"]


def test_a_new_home_is_not_even_created(home):
    assert faults(checks.examine(Paths())) == {} and not home.data.exists()


def test_damaged_vectors_are_found_and_made_again_unasked(memd, home, with_model):
    memd.save("The customer was billed twice.")
    memd.settle()
    memd.stop()
    values = next((home.data / "vectors").glob("*/values.bin"))
    values.write_bytes(bytes(reversed(values.read_bytes())))
    assert faults(checks.examine(Paths())) == {"vectors": "memd reindex --embeddings"}
    memd.settle()
    assert memd.hits("duplicate payment charges", mode="semantic") and faults(memd.call("doctor")["findings"]) == {}
