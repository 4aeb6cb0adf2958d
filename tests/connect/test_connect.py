"""`memd connect` and `disconnect` change memd's own entries in an agent's settings, and nothing else."""

import json
import os
import subprocess
import tomllib

import pytest

from memd.cli.main import main
from memd.connect import jsonc
from memd.connect.connections import wirings
from memd.connect.plan import installed_hook
from memd.display.status import describe_connections
from memd.doctor.connections import Connections
from memd.sdk.hook_events import dialect_of
from memd.system.paths import Paths
from tests.support.homes import API, MEMD
from tests.support.reading import registry

GEMINI = """// My settings
{
\t"theme": "Dracula", // the dark one
\t/* "old": true, */
\t"hooks": {
\t\t"BeforeAgent": [
\t\t\t{"hooks": [{"type": "command", "command": "echo mine"}]} // mine
\t\t]
\t},
\t"url": "http://localhost//é" // last
}
"""
CODEX = '# Mine\nmodel = "o9"  # the best\n\n[mcp_servers.other]\ncommand = "other"\n\n[tui]\nanimations = false\n'
FILES = {
    "claude": {".claude/settings.json": '{"model": "opus", "hooks": {}}', ".claude.json": '{\n  "numStartups": 3\n}'},
    "codex": {".codex/config.toml": CODEX},
    "gemini": {".gemini/settings.json": GEMINI},
}


@pytest.fixture
def run(capsys):
    def run(*words):
        code = main(list(words))
        return code, "".join(capsys.readouterr())

    return run


def write(home, files, encode=str.encode):
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(encode(text))


def connections():
    return Connections(registry(), Paths()).current()


def contents(home):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in home.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode("cp1252"),
        lambda text: b"",
    ],
)
def test_disconnecting_after_connecting_twice_restores_every_byte(home, run, encode):
    for files in FILES.values():
        write(home, files, encode)
    before = contents(home)
    assert "would be connected" in run("connect", "--dry-run")[1]
    assert contents(home) == before
    code, said = run("connect")
    assert code == 0
    assert f"+ hook BeforeAgent: env MEMD_HOME={home.data} {MEMD} hook gemini" in said
    found = [agent for agent in connections() if agent["found"]]
    assert {agent["agent"]: (agent["hook"], agent["mcp"]) for agent in found} == {
        "claude": (True, True),
        "codex": (False, True),  # Until the hook is trusted.
        "gemini": (True, True),
    }
    once = contents(home)
    assert run("connect")[1].count("already connected") == 3
    assert contents(home) == once
    assert run("disconnect")[0] == 0
    assert contents(home) == before
    assert not any(agent["hook"] or agent["mcp"] for agent in connections())


def test_what_the_person_changes_in_between_stays_with_their_comments(home, run):
    write(home, FILES["gemini"] | FILES["codex"])
    run("connect", "gemini", "codex")
    settings = home / ".gemini/settings.json"
    config = home / ".codex/config.toml"
    hooks = jsonc.loads(settings.read_text())["hooks"]
    assert [len(hooks["BeforeAgent"]), hooks["BeforeAgent"][1]["hooks"][0]["timeout"]] == [2, 5000]
    server = tomllib.loads(config.read_text())["mcp_servers"]["memd"]
    assert (server["command"], server["args"][0], server["env"]["MEMD_HOME"]) == (MEMD, "mcp", str(home.data))
    settings.write_text(settings.read_text().replace("Dracula", "Nord"))
    config.write_text(config.read_text().replace("o9", "o10"))
    run("disconnect", "gemini", "codex")
    assert settings.read_text() == GEMINI.replace("Dracula", "Nord")
    assert config.read_text().split() == CODEX.replace("o9", "o10").split()


def test_an_entry_of_an_installation_that_has_moved_is_updated_in_place(home, run):
    old = {"type": "command", "command": "'/old place/memd' hook claude", "timeout": 9}
    similar = {"type": "command", "command": "my-memd hook claude"}
    hooks = {"hooks": {"SessionStart": [{"hooks": [similar, old]}]}}
    server = {"mcpServers": {"memd": {"command": "/old place/memd", "args": ["mcp"], "env": {"MINE": "1"}}}}
    write(home, {".claude/settings.json": json.dumps(hooks), ".claude.json": json.dumps(server)})
    assert "~ hook SessionStart" in run("connect", "claude")[1]
    ((kept, moved),) = (
        group["hooks"] for group in json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    )
    assert (kept, moved["timeout"], MEMD in moved["command"]) == (similar, 9, True)
    assert json.loads((home / ".claude.json").read_text())["mcpServers"]["memd"]["env"]["MINE"] == "1"
    run("disconnect", "claude")
    assert json.loads((home / ".claude/settings.json").read_text()) == {
        "hooks": {"SessionStart": [{"hooks": [similar]}]}
    }


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude", ".claude.json", '{\n"a": 1\n"b": 2}', "line 3 is not valid JSON"),
        ("claude", ".claude.json", '{"a": [', "ends too early"),
        ("claude", ".claude.json", "[" * 100_000, "nested too deeply"),
        ("claude", ".claude.json", '{"mcpServers": {"memd": {"command": "other"}}}', "another MCP server named memd"),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionStart": "x"}}', "hooks.SessionStart is not a list"),
        ("gemini", ".gemini/settings.json", "[]", "not a JSON object"),
        ("codex", ".codex/config.toml", "model = ", "Invalid value"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_used_is_named_before_any_is_changed(home, run, agent, name, text, cause):
    write(home, {name: text})
    before = contents(home)
    code, said = run("connect", agent)
    assert (code, contents(home)) == (1, before)
    assert name in said
    assert cause in said


@pytest.fixture
def link(home):
    write(home, {"dotfiles/gemini.json": "{}"})
    link = home / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(home / "dotfiles/gemini.json")
    return link


def test_a_read_only_file_is_refused(link, run):
    link.chmod(0o444)
    assert "read-only" in run("connect")[1]


def test_a_linked_file_stays_linked_with_its_mode(link, run):
    link.chmod(0o640)
    assert run("connect")[0] == 0
    assert link.is_symlink()
    assert "hook gemini" in link.read_text()
    assert link.stat().st_mode & 0o777 == 0o640


def test_it_is_said_if_no_agent_is_installed(home, run, monkeypatch):
    monkeypatch.setenv("PATH", str(home.tmp))
    assert "No agent was found" in run("connect")[1]


def test_a_wrong_name_is_answered_with_the_right_one(run):
    assert "Did you mean 'claude'?" in run("connect", "cluade")[1]


def test_the_agents_own_variable_moves_its_files(home, run, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    run("connect", "claude")
    assert sorted(path.name for path in contents(home)) == [".claude.json", "settings.json"]
    assert "claude connected" in home.cli("status").stdout


def test_the_mcp_server_is_given_the_variables_that_a_daemon_needs(home, run):
    run("connect", "claude")
    server = json.loads((home / ".claude.json").read_text())["mcpServers"]["memd"]
    assert server["env"]["MEMD_NETWORK"] == "off"


@pytest.mark.parametrize(
    ("agent", "name", "table"),
    [
        ("opencode", ".config/opencode/opencode.jsonc", "mcp"),
        ("copilot", ".copilot/mcp-config.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("pi", ".pi/agent/mcp.json", "mcpServers"),
    ],
)
def test_an_agent_with_settings_of_its_own_shape_gets_the_hook_and_the_server(home, run, agent, name, table):
    def state():
        return describe_connections([connection for connection in connections() if connection["agent"] == agent])

    (home / name).parent.mkdir(parents=True)
    write(home, {name: '{"theme": "dark"} // mine'})
    before = contents(home)
    command = [MEMD, "mcp", "--hooked", agent, *(["--project", "${workspaceFolder}"] if agent == "cursor" else [])]
    assert state() == f"{agent} not connected. To connect: memd connect"
    assert run("connect", agent)[0] == 0
    entry = jsonc.loads((home / name).read_text())[table]["memd"]
    env = "environment" if table == "mcp" else "env"
    assert (entry["command"] if table == "mcp" else [entry["command"], *entry["args"]]) == command
    assert entry[env]["MEMD_HOME"] == str(home.data)
    assert state() == f"{agent} connected"
    assert "already connected" in run("connect", agent)[1]
    assert run("disconnect", agent)[0] == 0
    assert contents(home) == before


def test_an_agent_that_takes_nothing_is_told_apart_from_a_wrong_name(home, run):
    code, said = run("connect", "aider")
    assert (code, contents(home)) == (1, {})
    assert "reads its sessions all the same" in said


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.docs.command = "x"\nsandbox_mode = "read-only"\n[tui]\nx = nan\n',
        'mcp_servers = { docs = { command = "x" } } # mine\nmodel = "o9"\n',
        '[mcp_servers.docs]\ncommand = """\n[x]\n"""\n\n# About a\n[projects."/a"]\ntrust = "yes"\n',
        '[mcp_servers]\n# [mcp_servers.old]\n# command = "x"\n',
        'model = "o9"\n',
    ],
    ids=range(5),
)
def test_toml_of_any_layout_keeps_everything_around_memds_entry(home, run, text):
    write(home, {".codex/config.toml": text})
    assert run("connect", "codex")[0] == 0
    config = home / ".codex/config.toml"
    connected = config.read_text()
    data = tomllib.loads(connected)
    assert data["mcp_servers"].pop("memd")["command"] == MEMD
    assert str({"mcp_servers": {}} | data) == str({"mcp_servers": {}} | tomllib.loads(text))
    assert connected.startswith(text) or "= {" in text
    later = "\n# Added later\n[later]\n"
    config.write_text(connected + later)
    run("disconnect", "codex")
    assert config.read_text().replace(" ", "") == (text + later).replace(" ", "")


def test_an_object_that_holds_a_comment_outlives_memds_entry(home, run):
    text = '{\n  "m": "o9",\n  "mcpServers": {\n    // "old": {}\n  },\n  "hooks": {\n    // none yet\n  }\n}\n'
    write(home, {".gemini/settings.json": text})
    run("connect", "gemini")
    settings = home / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace("o9", "o10"))
    run("disconnect", "gemini")
    assert settings.read_text() == text.replace("o9", "o10")


def test_a_hooks_own_variables_stay(home, run):
    hooks = {"SessionStart": [{"hooks": [{"command": "MEMD_ACTOR=$USER MEMD_HOME=/old memd hook claude"}]}]}
    write(home, {".claude/settings.json": json.dumps({"hooks": hooks})})
    assert run("connect", "claude")[1].count(f"env MEMD_ACTOR=$USER MEMD_HOME={home.data} {MEMD} hook claude") == 4
    assert "already connected" in run("connect", "claude")[1]


def test_a_hook_that_is_switched_off_is_not_called_connected(home, run):
    write(home, {".claude/settings.json": '{"disableAllHooks": true}'})
    run("connect", "claude")
    assert not any(agent["hook"] for agent in connections())


HOOKED = ["claude", "codex", "gemini", "cursor", "copilot", "opencode", "pi"]


def test_disconnecting_removes_the_folders_that_connecting_made_and_no_others(home, run):
    (home / ".config").mkdir()
    assert run("connect", *HOOKED)[0] == 0
    (home / ".pi/agent/mine.txt").write_text("Mine")
    assert run("disconnect", *HOOKED)[0] == 0
    left = sorted(str(path.relative_to(home.path)) for path in home.path.rglob("*"))
    assert left == [".config", ".pi", ".pi/agent", ".pi/agent/mine.txt"]


def test_a_flat_list_of_hooks_keeps_the_persons_own(home, run):
    mine = {"version": 1, "hooks": {"sessionStart": [{"command": "./mine.sh"}]}}
    write(home, {".cursor/hooks.json": json.dumps(mine)})
    run("connect", "cursor")
    path = home / ".cursor/hooks.json"
    connected = json.loads(path.read_text())
    assert [hook["command"].split()[-1] for hook in connected["hooks"]["sessionStart"]] == ["./mine.sh", "cursor"]
    assert connected["hooks"]["postToolUseFailure"][0]["matcher"] == "Shell"
    path.write_text(json.dumps(connected, indent=8))
    run("disconnect", "cursor")
    assert json.loads(path.read_text()) == mine


def test_an_extension_that_memd_did_not_write_is_left_alone(home, run):
    (home / ".pi/agent").mkdir(parents=True)
    write(home, {".pi/agent/extensions/memd.js": "export default () => {};"})
    before = contents(home)
    assert "was not written by memd" in run("connect", "pi")[1]
    assert "not connected" in run("disconnect", "pi")[1]
    assert contents(home) == before


def test_an_old_extension_is_rewritten_and_an_edited_one_is_still_removed(home, run):
    run("connect", "pi")
    path = home / ".pi/agent/extensions/memd.js"
    current = path.read_text()
    path.write_text(current.replace(MEMD, "/old place/memd"))
    assert "~ extension" in run("connect", "pi")[1]
    assert path.read_text() == current
    path.write_text(current + "// Mine")
    run("disconnect", "pi")
    assert not list(home.path.iterdir())


def test_each_installed_hook_answers_its_agents_sample_event(home, run, daemon):
    daemon.tell("Our staging database is on port 5433.", 4)
    run("connect", *HOOKED)
    by_agent = wirings(registry(), Paths())
    for agent in HOOKED:
        dialect = dialect_of(agent)
        event = dialect.sample_event(session=agent, folder=API, prompt="hello")
        command = installed_hook(agent, by_agent[agent])
        env = os.environ | {"MEMD_HOOK_MS": "20000"}
        reply = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, env=env).stdout
        text = dialect.added_text(event, json.loads(reply))
        assert text.startswith("<memd-recall>"), agent
        assert "5433" in text, agent
