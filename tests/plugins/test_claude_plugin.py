"""The Claude Code plugin in plugins/claude-code, and its skill."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from memd import __version__
from memd.cli import parser
from memd.cli.main import main
from memd.sdk.tools import TOOLS
from tests.support.folders import MEMD, ROOT
from tests.support.mock_claude import CLI
from tests.support.reading import registry
from tests.support.work import fail, run
from tests.support.writers import Claude

PLUGIN = ROOT / "plugins/claude-code"
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
RULE = "Invoices are numbered per calendar year."


def run_plugin_hook(event, **env):
    """Run the plugin's command for an event in a shell, and return what it printed."""
    done = subprocess.run(
        ["/bin/sh", "-c", HOOKS[event][0]["hooks"][0]["command"]],
        input=json.dumps({"hook_event_name": event, "session_id": os.urandom(4).hex(), "cwd": os.getcwd()}),
        env=os.environ | {"PATH": os.path.dirname(MEMD), "MEMD_HOOK_MS": "20000"} | env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_plugin_has_what_connect_installs(home):
    wiring = registry().sources["claude"].wiring(home.path, {})
    assert {event: group.get("matcher") for event, (group,) in HOOKS.items()} == wiring.events
    assert {hook["timeout"] for (group,) in HOOKS.values() for hook in group["hooks"]} == {wiring.timeout}
    server = json.loads((PLUGIN / ".mcp.json").read_text())["mcpServers"]["memd"]
    assert server.items() >= wiring.server.items()
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == __version__


def test_without_memd_the_plugin_says_one_line_and_blocks_nothing(home):
    printed = {event: run_plugin_hook(event, PATH=str(home.tmp)) for event in HOOKS}
    assert "PATH" in json.loads(printed.pop("SessionStart"))["systemMessage"]
    assert set(printed.values()) == {""}


def test_the_plugin_answers_only_the_events_that_no_working_hook_in_the_settings_does(home, project, daemon):
    daemon.call("memories.add", text=RULE)
    main(["connect", "claude"])
    assert run_plugin_hook("SessionStart") == ""
    file = home / ".claude/settings.json"
    connected = file.read_text()
    for text in (connected.replace(MEMD, "/gone/memd"), connected.replace("SessionStart", "Other"), "{broken"):
        file.write_text(text)
        assert RULE in run_plugin_hook("SessionStart")
    assert run_plugin_hook("SessionStart", CLAUDE_PLUGIN_ROOT=str(PLUGIN), PLUGIN_ROOT=str(PLUGIN)) == ""


def test_the_skill_is_valid_and_names_only_commands_and_tools_that_exist():
    file = PLUGIN / "skills/memd/SKILL.md"
    _, head, body = file.read_text().split("---\n", 2)
    fields = dict(line.split(": ") for line in head.splitlines())  # A second ": " would not be plain YAML.
    assert fields.keys() == {"name", "description", "compatibility"}
    assert fields["name"] == file.parent.name
    assert len(fields["description"]) <= 1024
    commands = [shlex.split(command) for command in re.findall(r"`memd ([^`]+)`", body)]
    assert {words[0] for words in commands} >= {"why", "how", "fix", "remember"}
    assert all(parser.parse(words).run for words in commands)
    arguments = {name for tool in TOOLS.values() for name in [*tool.required, *tool.optional]}
    assert set(re.findall(r"`([a-z]+_[a-z]+)`", body)) <= TOOLS.keys() | arguments


@pytest.mark.e2e
def test_claude_code_gets_everything_once_with_the_plugin_alone_and_with_connect_too(home, project, anthropic, daemon):
    def check_one_session():
        flags = ["--allowedTools", "Bash", "--no-session-persistence"]
        anthropic.replies = [("Bash", {"command": "ls --no-such-option"})]
        requests = json.loads(anthropic.claude("Is the heron export slow?", *flags, cwd=project))
        sent = json.dumps(requests[-1])
        assert [sent.count(text) for text in (RULE, "takes nine minutes", "worked instead")] == [1, 1, 1]
        assert sent.count("memd is the user's memory") == 1
        assert len(set(re.findall(r'"name": "mcp__\w+__past_work"', sent))) == 1
        assert "neither get_context" in sent
        assert "memd:memd" in sent  # The skill.

    os.environ["PATH"] = f"{Path(MEMD).parent}:{os.environ['PATH']}"
    daemon.call("memories.add", text=RULE)
    Claude(home, cwd=str(project)).user("How slow is the heron export?").assistant("The export takes nine minutes.")
    earlier = Claude(home, cwd=str(project)).user("List the files")
    fail(earlier, "ls --no-such-option", "ls: unrecognized option '--no-such-option'")
    run(earlier, "ls -a").assistant("Listed.")
    daemon.settle()
    for words in (["validate", PLUGIN], ["marketplace", "add", ROOT], ["install", "memd@memd"]):
        subprocess.run([CLI, "plugin", *words], check=True, capture_output=True, timeout=120)
    check_one_session()
    assert "claude connected" in home.cli("status").stdout
    assert "claude not connected. To see why" in home.cli("status", PATH=str(home.tmp)).stdout
    assert "Connected through the plugin. Its hook answers. Last called" in home.cli("doctor").stdout
    main(["connect", "claude"])
    check_one_session()
