"""What `memd status`, `memd doctor` and the MCP server make of an agent's connection."""

import json
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from memd.cli.main import main
from memd.connect.settings import SettingsFile
from memd.display.status import describe_connections
from memd.doctor.agent_checks import AgentChecks
from memd.doctor.connections import Connections, Shell
from memd.ingest.agent_switches import InstalledHook
from memd.sdk import hook_command
from memd.system import launch, times
from memd.system.paths import Paths
from memd_plugins.switches import claude, codex
from tests.support.homes import MEMD
from tests.support.hook_runner import run_hook
from tests.support.reading import registry
from tests.support.writers import Claude

AGENTS = ["claude", "codex", "gemini", "copilot", "cursor", "opencode", "pi"]
CODEX_EVENTS = {
    "SessionStart": "session_start",
    "SubagentStart": "subagent_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PostToolUse": "post_tool_use",
}


@pytest.fixture(autouse=True)
def _administrators_folders(home, monkeypatch):
    monkeypatch.setattr(claude, "MANAGED_FOLDER", home / "etc")
    monkeypatch.setattr(codex, "SYSTEM_FOLDER", home / "etc")
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(home / "etc/settings.json"))


def put(path, keys, value):
    """Set one value in a settings file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = SettingsFile(path)
    settings.put(keys, value)
    settings.save(delete=False)


def connect(home, agent):
    """Connect an agent, and give the trust that it asks for."""
    assert main(["connect", agent]) == 0
    if agent == "codex":
        trust_codex_hooks(home, CODEX_EVENTS)
    if agent == "gemini":
        put(home / ".gemini/trustedFolders.json", [str(home.path)], "TRUST_FOLDER")


def trust_codex_hooks(home, events):
    file = home / ".codex/hooks.json"
    for event in events:
        (group,) = json.loads(file.read_text())["hooks"][event]
        digest = codex.trust_hash(InstalledHook(event, (0, 0), group.get("matcher"), group["hooks"][0]))
        key = f"{file}:{CODEX_EVENTS[event]}:0:0"
        put(home / ".codex/config.toml", ["hooks", "state", key, "trusted_hash"], digest)


def set_claude_command(home, command):
    file = home / ".claude/settings.json"
    for event in json.loads(file.read_text())["hooks"]:
        put(file, ["hooks", event, 0, "hooks", 0, "command"], command)


def status_of(agent):
    connections = Connections(registry(), Paths()).current(Shell(Path.cwd()))
    return describe_connections([connection for connection in connections if connection["agent"] == agent])


def findings_on(agent, sessions=None):
    """Return the level, detail and fix of what `memd doctor` says of an agent's connection."""
    findings = AgentChecks(Paths(), sessions or {}, Path.cwd()).run()
    return [
        (finding["level"], finding["detail"], finding["fix"])
        for finding in findings
        if finding["check"] == agent and "deletes transcripts" not in finding["detail"]
    ]


@pytest.mark.parametrize("agent", AGENTS)
def test_each_agents_hook_is_tried_and_that_leaves_no_trace(home, project, agent, monkeypatch):
    connect(home, agent)
    monkeypatch.setenv("MEMD_ACTOR", "guest")
    before = set(home.root.rglob("*"))
    assert findings_on(agent) == [("ok", "Connected. Its hook answers. Not called yet", None)]
    assert status_of(agent) == f"{agent} connected"
    assert set(home.root.rglob("*")) == before
    assert not launch.is_running(Paths())


def test_a_running_daemon_logs_nothing_of_the_trial_and_a_real_call_is_dated(home, project, daemon):
    connect(home, "claude")
    daemon.call("memories.add", text="memd is connected to everything.")
    assert "Its hook answers. Not called yet" in home.cli("doctor").stdout
    assert daemon.call("recall.list")["injections"] == []
    run_hook(home, "SessionStart")
    assert "Its hook answers. Last called" in home.cli("doctor").stdout
    assert [found["agent"] for found in daemon.call("status")["connections"] if found["last_call"]] == ["claude"]


@pytest.mark.parametrize(
    ("agent", "file", "keys", "value"),
    [
        ("claude", ".claude/settings.json", ["disableAllHooks"], True),
        ("claude", "shop/.claude/settings.json", ["disableAllHooks"], True),
        ("claude", "shop/.claude/settings.local.json", ["disableAllHooks"], True),
        ("claude", "etc/managed-settings.json", ["disableAllHooks"], True),
        ("claude", "etc/managed-settings.d/10-hooks.json", ["allowManagedHooksOnly"], True),
        ("claude", "etc/managed-settings.json", ["strictPluginOnlyCustomization"], ["hooks"]),
        ("codex", ".codex/config.toml", ["features", "hooks"], False),
        ("codex", "etc/requirements.toml", ["features", "hooks"], False),
        ("gemini", ".gemini/settings.json", ["hooksConfig", "enabled"], False),
        ("gemini", "shop/.gemini/settings.json", ["hooksConfig", "enabled"], False),
        ("gemini", "etc/settings.json", ["hooksConfig", "enabled"], False),
        ("copilot", ".copilot/settings.json", ["disableAllHooks"], True),
        ("copilot", ".copilot/hooks/memd.json", ["disableAllHooks"], True),
        ("pi", ".pi/agent/settings.json", ["extensions"], ["-extensions/memd.js"]),
        ("pi", ".pi/agent/settings.json", ["extensions"], ["!*.js"]),
    ],
)
def test_a_switch_that_stops_the_hook_is_a_fault_that_names_its_file(home, project, agent, file, keys, value):
    connect(home, agent)
    put(home / file, keys, value)
    ((level, detail, _),) = findings_on(agent)
    assert level == "fault"
    assert str(home / file) in detail
    assert status_of(agent) == f"{agent} MCP only. To see why: memd doctor"


def test_a_projects_settings_can_switch_hooks_on_again(home, project):
    connect(home, "claude")
    put(home / ".claude/settings.json", ["disableAllHooks"], True)
    put(project / ".claude/settings.json", ["disableAllHooks"], False)
    assert status_of("claude") == "claude connected"


def test_status_goes_by_the_folder_that_it_is_run_in(home, project, daemon):
    daemon.start()
    connect(home, "claude")
    put(project / ".claude/settings.json", ["disableAllHooks"], True)
    assert "claude MCP only" in home.cli("status", cwd=project).stdout
    assert "claude connected" in home.cli("status").stdout


def test_the_hash_of_a_trusted_hook_is_the_one_that_codex_reports():
    entry = {"type": "command", "command": "/opt/mémoire/memd hook codex", "timeout": 5}
    assert codex.trust_hash(InstalledHook("PostToolUse", (0, 0), "Bash", entry)) == (
        "sha256:ba382383288e5573d7943efcb82c626c19d873fa0c227411182cb56308e67c22"
    )


def test_codex_is_connected_only_while_its_hooks_are_trusted_as_they_are(home, project):
    main(["connect", "codex"])
    assert status_of("codex").startswith("codex MCP only")
    assert "/hooks" in findings_on("codex")[0][2]
    trust_codex_hooks(home, ["UserPromptSubmit"])
    assert status_of("codex").startswith("codex lacks some hooks")
    trust_codex_hooks(home, CODEX_EVENTS)
    assert status_of("codex") == "codex connected"
    put(home / ".codex/hooks.json", ["hooks", "UserPromptSubmit", 0, "hooks", 0, "timeout"], 9)
    assert status_of("codex").startswith("codex MCP only")


def test_an_administrator_can_allow_codex_only_their_own_hooks(home, project):
    connect(home, "codex")
    (home / "etc").mkdir()
    (home / "etc/requirements.toml").write_text("allow_managed_hooks_only = true\n")
    assert "allow_managed_hooks_only" in findings_on("codex")[0][1]


def test_a_hook_that_gemini_lists_as_disabled_is_a_fault(home, project):
    connect(home, "gemini")
    put(home / ".gemini/settings.json", ["hooksConfig", "disabled"], [f"env MEMD_HOME={home.data} {MEMD} hook gemini"])
    assert status_of("gemini").startswith("gemini MCP only")


def test_a_folder_that_gemini_distrusts_is_a_fault_and_one_that_it_will_ask_about_is_a_note(home, project):
    main(["connect", "gemini"])
    assert [level for level, _, _ in findings_on("gemini")] == ["ok", "note"]
    put(home / ".gemini/trustedFolders.json", [str(home / "a")], "TRUST_PARENT")
    assert [level for level, _, _ in findings_on("gemini")] == ["ok"]
    put(home / ".gemini/trustedFolders.json", [str(project)], "DO_NOT_TRUST")
    assert [level for level, _, _ in findings_on("gemini")] == ["fault"]


def test_hooks_that_an_earlier_connect_did_not_install_are_named(home, project):
    connect(home, "claude")
    put(home / ".claude/settings.json", ["hooks", "PostToolUseFailure"], [])
    assert findings_on("claude") == [("fault", "It has no hook for PostToolUseFailure.", "memd connect claude")]
    connect(home, "claude")
    assert status_of("claude") == "claude connected"


def test_an_extension_that_was_edited_is_a_fault(home, project):
    connect(home, "pi")
    file = home / ".pi/agent/extensions/memd.js"
    file.write_text(file.read_text()[:-20])
    assert [(level, fix) for level, _, fix in findings_on("pi")] == [("fault", "memd connect pi")]


def test_a_server_that_is_switched_off_is_a_fault(home, project):
    connect(home, "codex")
    put(home / ".codex/config.toml", ["mcp_servers", "memd", "enabled"], False)
    assert status_of("codex") == "codex hook only. To see why: memd doctor"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/gone/memd hook claude", "which is gone"),
        ("~/failing/memd hook claude", "failed with code 3. no such module"),
        ("$HOME/silent/memd hook claude", "gave no answer"),
        (f"env MEMD_HOOK=off {MEMD} hook claude", "MEMD_HOOK=off in"),
        (f"MEMD_HOME=~/other {MEMD} hook claude", "other, and not this one"),
    ],
)
def test_a_hook_that_does_not_answer_from_this_memory_is_a_fault(home, project, command, expected):
    for name, script in {"failing": "echo no such module >&2; exit 3", "silent": "true"}.items():
        (home / name).mkdir()
        (home / name / "memd").write_text(f"#!/bin/sh\n{script}\n")
        (home / name / "memd").chmod(0o700)
    connect(home, "claude")
    set_claude_command(home, command)
    ((level, detail, _),) = findings_on("claude")
    assert level == "fault"
    assert expected in detail


def test_a_command_that_does_more_than_run_memd_is_not_run(home, project):
    connect(home, "claude")
    set_claude_command(home, f"touch {home / 'ran'}; python -m memd hook claude")
    assert "was not tried" in findings_on("claude")[0][1]
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    "command", ["", "env", "'memd hook claude", "A=$(id) memd hook claude", "rm x -m memd hook claude", "memd stop now"]
)
def test_only_memds_own_hook_counts_as_a_hook_command(command):
    assert hook_command.parse(command, {}) is None


def test_an_agent_that_has_had_a_session_since_it_was_connected_must_have_called(home, project, memd):
    def levels():
        sessions = memd.call("doctor")["last_sessions"]
        return [(level, "never called" in detail) for level, detail, _ in findings_on("claude", sessions)]

    Claude(home).user("The heron project is early.")
    memd.settle()
    started = times.parse_timestamp(memd.call("doctor")["last_sessions"]["claude"]) / 1e6
    connect(home, "claude")
    assert levels() == [("ok", False)]
    os.utime(home / ".claude/settings.json", (started - 7200,) * 2)
    assert levels() == [("fault", True)]
    run_hook(home, "SessionStart", env={"MEMD_HOOK": "off"})
    assert levels() == [("ok", False)]
    os.utime(home.data / "calls/claude", (started - 3600,) * 2)
    assert levels() == [("note", False)]


@pytest.mark.anyio
async def test_while_the_hook_cannot_run_the_server_tells_the_model_to_ask(home, project, daemon):
    async def instructions():
        entry = SettingsFile(home / ".codex/config.toml").data["mcp_servers"]["memd"]
        async with Client(StdioServerParameters(**entry, cwd=project)) as client:
            return client.instructions

    daemon.start()
    main(["connect", "codex"])
    assert "Call get_context" in await instructions()
    trust_codex_hooks(home, CODEX_EVENTS)
    assert "neither get_context" in await instructions()
