"""What the model of a real agent is sent after `memd connect`. No model here calls one of memd's tools."""

import json

import pytest

from tests.real_agents.programs import PROGRAMS
from tests.support.work import fail, run
from tests.support.writers import Claude

NAMES = list(PROGRAMS)
RULE = "Always use pnpm, never npm."
PORT = "Our staging database listens on port 6544."


def words_of_the_user(daemon, agent):
    sessions = [session for session in daemon.sessions() if session["agent"] == agent]
    return sorted(text for session in sessions for role, text in daemon.said(session) if role == "user")


@pytest.mark.parametrize(("teller", "asker"), list(zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True)))
def test_a_fact_told_to_one_agent_reaches_the_next_and_is_not_read_back(connect, daemon, teller, asker):
    connect(teller).run(PORT)
    (request,) = connect(asker).run("Good morning")
    assert request.count("6544") == 1
    assert "Good morning" in request
    assert words_of_the_user(daemon, asker) == ["Good morning"]
    assert [hit["agent"] for hit in daemon.hits("6544")] == [teller]


@pytest.mark.parametrize("name", NAMES)
def test_a_continued_session_gets_what_bears_on_its_prompt_and_nothing_twice(connect, daemon, home, project, name):
    Claude(home, cwd=str(project)).user("How slow is the heron export?").assistant(
        "The heron export takes nine minutes."
    )
    Claude(home, cwd=str(project), day="2026-04-01").user(RULE).assistant("Understood.")
    program = connect(name)
    (first,) = program.run("Good morning")
    (second,) = program.run("Is the heron export still slow?", *program.continuing)
    assert (first.count(RULE), first.count("nine minutes")) == (1, 0)
    assert (second.count(RULE), second.count("nine minutes")) == (1, 1)


@pytest.mark.parametrize("name", NAMES)
def test_a_wrong_command_is_followed_by_its_remedy(connect, daemon, home, project, name):
    earlier = Claude(home, cwd=str(project)).user("List the files")
    fail(earlier, "ls --colour=never", "ls: unrecognized option '--colour=never'")
    run(earlier, "ls --color=never").assistant("Listed.")
    program = connect(name)
    before, after = program.run("Good morning", replies=[program.shell("LC_ALL=C ls --colour=never")])
    assert "worked instead" not in before
    assert after.count("worked instead") == 1
    assert "for more information" in after  # The command's own output is still there.
    assert not any("worked instead" in text for session in daemon.sessions() for _, text in daemon.said(session))


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "copilot"])
def test_a_subagent_gets_the_rules_but_not_the_whole_brief(connect, daemon, project, name):
    daemon.tell(f"{RULE} {PORT}", 3, project=str(project))
    program = connect(name)
    requests = program.run("Good morning", replies=program.delegate("Count the herons"))
    of_subagent = next(request for request in requests if "Good morning" not in request)
    assert (of_subagent.count(RULE), of_subagent.count("6544")) == (1, 0)
    assert "6544" in requests[0]
    assert len([session for session in daemon.sessions() if session["parent"]]) == 1


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "copilot", "pi"])
def test_the_brief_comes_again_after_a_compaction(connect, daemon, model, project, name):
    daemon.tell(RULE, 3, project=str(project))
    program = connect(name)
    model.input_tokens = [1, 1, 195_000]
    steps = [program.shell(f"sleep 1 && echo step {step}") for step in range(6)]  # memd reads meanwhile.
    *_, request = program.run("Make the heron export faster", replies=steps)
    assert "echo step 0" not in request
    assert request.count(RULE) == 1
    assert "Make the heron export faster" in request.partition("before its context was compacted")[2]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("claude", ["--continue", "--fork-session"]),
        ("codex", ["fork"]),
        ("opencode", ["--continue", "--fork"]),
        ("pi", ["--fork"]),
    ],
)
def test_a_fork_does_not_get_the_brief_twice(connect, daemon, project, name, flags):
    daemon.tell(RULE, 3, project=str(project))
    program = connect(name)
    program.run("Good morning")
    if len(flags) == 1:
        flags = [*flags, next(session["native_id"] for session in daemon.sessions() if session["agent"] == name)]
    (request,) = program.run("Go on", *flags)
    assert "Good morning" in request
    assert request.count(RULE) == 1


@pytest.mark.parametrize("name", NAMES)
def test_the_model_is_offered_the_tools(connect, name):
    program = connect(name)
    *_, request = program.run("Good morning", replies=[program.shell("sleep 5")])  # Codex does not wait for a server.
    assert "past_fixes" in json.dumps(json.loads(request)["tools"])


@pytest.mark.parametrize("name", ["opencode", "pi"])
def test_an_extension_whose_memd_is_gone_does_no_harm(connect, daemon, home, name):
    daemon.tell(RULE, 3, project=None)
    program = connect(name)
    (extension,) = home.path.rglob("memd.js")
    extension.write_text(extension.read_text().replace('["env"', '["/gone/memd"'))
    _, request = program.run("Good morning", replies=[program.shell("ls --nope")])
    assert "for more information" in request
    assert RULE not in request
