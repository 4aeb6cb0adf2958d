"""What `memd status` and `memd doctor` say of a connection is what the real agent does."""

import pytest

from tests.doctor.test_connections import put


def connection_of(home, name, project):
    return next(found for found in home.json("status", cwd=project)["connections"] if found["agent"] == name)


@pytest.mark.parametrize(
    ("name", "file", "keys", "value"),
    [
        ("claude", "shop/.claude/settings.local.json", ["disableAllHooks"], True),
        ("codex", ".codex/config.toml", ["features", "hooks"], False),
        ("gemini", "shop/.gemini/settings.json", ["hooksConfig", "enabled"], False),
        ("copilot", ".copilot/hooks/memd.json", ["disableAllHooks"], True),
        ("pi", ".pi/agent/settings.json", ["extensions"], ["-extensions/memd.js"]),
        ("pi", ".pi/agent/settings.json", ["extensions"], ["!*.js"]),
    ],
)
def test_an_agent_whose_hook_is_switched_off_does_not_call_it(connect, home, project, name, file, keys, value):
    program = connect(name)
    put(home / file, keys, value)
    program.run("Good morning")
    connection = connection_of(home, name, project)
    assert (connection["hook"], connection["last_call"]) == (False, None)
    assert str(home / file) in connection["problem"]


@pytest.mark.parametrize("name", ["claude", "gemini", "copilot", "opencode", "pi"])
def test_a_real_call_is_dated_and_doctor_finds_no_fault(connect, home, project, name):
    connect(name).run("Good morning")
    doctor = home.cli("doctor", cwd=project)
    assert doctor.returncode == 0, doctor.stdout
    assert "Its hook answers. Last called" in doctor.stdout
