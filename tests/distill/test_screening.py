"""A large batch of prompts is screened in a child process, and gives the memories that small batches give."""

import json

import pytest

from memd.distill import screening
from memd.distill.screening import Screened, say_nothing
from tests.support.folders import DATA
from tests.support.in_process import InProcess
from tests.support.writers import Claude


def write_history(home):
    """Write sessions with lasting statements, passing remarks, and prompts that need their conversation."""
    cases = json.loads((DATA / "pinned-statements.json").read_text())
    chat = Claude(home).user("I live in Bern.").user("why is the build slow?").tool("Bash", {"command": "ls"}, "src")
    chat.user("Put that in AGENTS.md")
    chat.tool("Edit", {"file_path": "AGENTS.md", "old_string": "", "new_string": "Never edit the lock file."}, "ok")
    for text in list(cases)[:40]:
        Claude(home).user(text)


def test_a_screened_batch_gives_the_same_memories(home, monkeypatch, caplog):
    found = []
    for name, fewest in (("screened", 1), ("plain", 10**6)):
        monkeypatch.setattr(screening, "_MIN_PROMPTS_TO_START", fewest)
        machine = home.another(name)
        write_history(machine)
        memd = InProcess(machine)
        found.append(memd.known(state="all"))
        memd.stop()
    assert found[0] == found[1]
    assert {"I live in Bern.", "Never edit the lock file."} <= set(found[0])
    assert "more slowly" not in caplog.text


@pytest.mark.parametrize(
    ("prompt", "is_skipped"),
    [
        (Screened("why is the build slow?", is_mid_task=True, follows_result=False), True),
        (Screened("why is the build slow?", is_mid_task=True, follows_result=True), False),
        (Screened("I live in Bern.", is_mid_task=False, follows_result=False), False),
        (Screened("Put that in AGENTS.md", is_mid_task=True, follows_result=False), False),
    ],
)
def test_a_prompt_is_skipped_only_if_it_states_nothing_whatever_its_conversation(prompt, is_skipped):
    assert say_nothing([prompt]) == [is_skipped]
