"""The manual names everything that a user can type, and its examples run."""

import re
import subprocess
import sys
from functools import partial

import pytest

from memd import protocol
from memd.api.dispatch import HANDLERS
from memd.cli import parser
from memd.runtime import config
from memd_tui import keys
from tests.support.folders import ROOT
from tests.support.scripted_model import ScriptedModel
from tests.support.writers import append


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def example(name, number=0):
    return re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)[number]


def install(home, monkeypatch, code, entry_points):
    (home / "memd_example.py").write_text(code)
    (info := home / "memd_example-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: memd-example\nVersion: 1\n")
    (info / "entry_points.txt").write_text(entry_points)
    monkeypatch.setenv("PYTHONPATH", str(home.path))


def commands(command, words="memd"):
    for action in command._actions:
        for name, sub in action.choices.items() if isinstance(action.choices, dict) else ():
            yield f"{words} {name}", sub
            yield from commands(sub, f"{words} {name}")


def test_every_command_and_option_is_documented():
    for name, command in commands(parser.build()):
        assert name in page("commands")
        for action in command._actions[1:]:
            assert action.help or isinstance(action.choices, dict), (name, action.dest)
            assert action.help == "==SUPPRESS==" or all(flag in page("commands") for flag in action.option_strings), (
                name
            )


@pytest.mark.parametrize("method", protocol.OPERATIONS)
def test_every_method_is_handled_and_documented_with_its_parameters(method):
    shape = protocol.OPERATIONS[method].params
    row = re.search(rf"^\| `{re.escape(method)}` \|(.*?)\|", page("protocol"), re.MULTILINE)[1]
    assert method in HANDLERS
    for name in shape.__annotations__:
        assert f"`{name}{'' if name in shape.__required_keys__ else '?'}`" in row


@pytest.mark.parametrize(
    "record", ["Session", "Message", "Hit", "Memory", "Source", "Status", "Pending", "Model", "Token", "Peer"]
)
def test_every_field_is_documented(record):
    row = re.search(rf"^\| {record} \|(.*)", page("protocol"), re.MULTILINE)[1]
    assert [name for name in getattr(protocol, record).__annotations__ if f"`{name}`" not in row] == []


def test_every_key_is_documented():
    named = {keys.name(key) for group in keys.GROUPS.values() for binding in group for key in binding.key.split(",")}
    assert [name for name in named if f"`{name}`" not in page("tui")] == []


def test_every_setting_is_documented():
    assert [key for key in config.keys() if f"`{key}`" not in page("configuration")] == []  # noqa: SIM118


def test_the_clients_example_runs():
    done = subprocess.run([sys.executable, "-c", example("protocol")], capture_output=True, text=True)
    assert done.stdout == "Invoices go out on the 3rd.\n", done.stderr


@pytest.mark.parametrize(("number", "words"), [(0, "side door"), (1, "gecko"), (2, "my parcel"), (3, "side door")])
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


def test_the_example_plugin_works_and_a_broken_one_costs_one_problem(home, daemon, monkeypatch):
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
