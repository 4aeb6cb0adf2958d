"""A large batch of prompts is distilled in a child process, and gives the memories that small batches give."""

import json

import pytest

from memd.distill import batch_distiller
from memd.distill.batch_distiller import BatchPrompt, distil_batch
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


def test_a_batch_in_the_child_gives_the_same_memories(home, monkeypatch, caplog):
    found = []
    for name, fewest in (("child", 1), ("plain", 10**6)):
        monkeypatch.setattr(batch_distiller, "_MIN_PROMPTS_TO_START", fewest)
        machine = home.another(name)
        write_history(machine)
        memd = InProcess(machine)
        found.append(memd.known(state="all"))
        memd.stop()
    assert found[0] == found[1]
    assert {"I live in Bern.", "Never edit the lock file."} <= set(found[0])
    assert "more slowly" not in caplog.text


@pytest.mark.parametrize(
    ("prompt", "texts"),
    [
        (BatchPrompt("why is the build slow?", is_mid_task=True, follows_result=False), []),
        (BatchPrompt("why is the build slow?", is_mid_task=True, follows_result=True), None),
        (BatchPrompt("I live in Bern.", is_mid_task=False, follows_result=False), ["I live in Bern."]),
        (BatchPrompt("Put that in AGENTS.md", is_mid_task=True, follows_result=False), None),
    ],
)
def test_the_child_answers_only_for_a_prompt_that_does_not_need_its_conversation(prompt, texts):
    (statements,) = distil_batch([prompt])
    assert (statements and [statement.text for statement in statements]) == texts
