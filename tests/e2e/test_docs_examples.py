"""The manual's examples run."""

import re
import subprocess
import sys
from functools import partial

import pytest

from tests.support.manual import example, page
from tests.support.scripted_model import ScriptedModel
from tests.support.writers import append

pytestmark = pytest.mark.e2e


def install(home, monkeypatch, code, entry_points):
    """Make *code* a package with these entry points, for the programs that the test starts."""
    (home / "memd_example.py").write_text(code)
    info = home / "memd_example-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: memd-example\nVersion: 1\n")
    (info / "entry_points.txt").write_text(entry_points)
    monkeypatch.setenv("PYTHONPATH", str(home.path))


def test_the_clients_example_runs():
    done = subprocess.run([sys.executable, "-c", example("protocol")], capture_output=True, text=True)
    assert done.stdout == "Invoices go out on the 3rd.\n", done.stderr


@pytest.mark.parametrize(("number", "words"), [(0, "side door"), (1, "gecko"), (2, "my parcel"), (3, "side door")])
@pytest.mark.long_cases
def test_the_frameworks_examples_run(daemon, anthropic, project, monkeypatch, number, words):
    """Only the model is changed, for a scripted one."""
    import strands
    import strands_harness

    for module, name in ((strands, "Agent"), (strands_harness, "create_harness")):
        monkeypatch.setattr(module, name, partial(getattr(module, name), model=ScriptedModel()))
    daemon.start()
    exec(example("frameworks", number), {})
    daemon.settle()
    assert len(daemon.hits(words, role="user")) == 1


def test_the_compose_example_runs(daemon, project):
    import strands_compose
    import yaml

    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page("frameworks"), re.DOTALL)[1])
    config["agents"]["support"]["model"] = {
        "provider": "tests.support.scripted_model:ScriptedModel",
        "model_id": "scripted",
    }
    (project / "team.yaml").write_text(yaml.dump(config))
    daemon.start()
    strands_compose.load(project / "team.yaml").entry("I live in Lyon.")
    assert daemon.known(actor="customer-7") == ["I live in Lyon."]


def test_the_example_plugin_works_beside_a_broken_one(home, daemon, monkeypatch):
    entry_points = "[memd.sources]\nparrot = memd_example:Parrot\nbroken = no_such:Thing\n"
    install(home, monkeypatch, example("plugins"), entry_points)
    append(
        home / ".parrot/a.parrot", {"id": "1", "at": 1772359200, "who": "human", "says": "a cracker?", "folder": "/p"}
    )
    assert [problem["path"] for problem in daemon.settle()["problems"]] == ["no_such:Thing"]
    (hit,) = daemon.hits("cracker", agent="parrot", project="/p")
    assert daemon.call("sessions.resume", id=hit["session"])["command"] == ["parrot", "--continue", "a"]


def test_the_example_distiller_works_beside_the_rules(home, daemon, monkeypatch):
    install(home, monkeypatch, example("plugins", 1), "[memd.distillers]\nmerke = memd_example:distil\n")
    home.configure('[memories]\ndistillers = ["rules", "merke", "missing"]')
    daemon.save("Merke: Rechnungen gehen am Dritten raus.", "I live in Graz.")
    assert daemon.known() == ["I live in Graz.", "Rechnungen gehen am Dritten raus."]
    assert [problem["path"] for problem in daemon.settle()["problems"]] == ["missing"]
