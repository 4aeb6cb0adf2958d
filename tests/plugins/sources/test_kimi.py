"""The source plugin for Kimi Code."""

from tests.plugins.sources import samples
from tests.store.typed import work_done
from tests.support.databases import text
from tests.support.writers import append


def step(id, tool, arguments, **result):
    call = {"type": "tool.call", "uuid": id, "toolCallId": id, "name": tool, "args": arguments}
    ending = {"type": "tool.result", "parentUuid": id, "toolCallId": id, "result": result}
    return [{"type": "context.append_loop_event", "event": event} for event in (call, ending)]


def test_answers_and_the_reason_for_a_refusal_are_the_persons_and_a_skills_text_is_not(memd, home):
    refusal = 'Tool "Bash" was not run because the user rejected the approval request. Reason: not to main'
    skill = {"kind": "skill_activation", "trigger": "user-slash", "skillName": "review", "skillArgs": "app.py"}
    append(
        samples.kimi(home),
        *step("a", "AskUserQuestion", {}, output='{"answers": {"Which queue?": "SQS"}}'),
        *step("b", "Bash", {"command": "git push"}, output=refusal, isError=True),
        {"type": "turn.prompt", "input": [text("Always be strict.")], "origin": skill},
        {"type": "turn.steer", "input": [text("A task has ended.")], "origin": {"kind": "background_task"}},
    )
    typed = [words for role, words in samples.said_at_top(memd) if role == "user"]
    assert typed == [samples.PROMPT, "SQS", "not to main", "/review app.py"]
    assert ("git push", "refused") in [done[:2] for done in work_done(memd)]


def test_an_undone_prompt_leaves_no_memory(memd, home):
    log = samples.kimi(home)
    assert memd.known() == ["We deploy on Fridays."]
    append(log, {"type": "context.undo", "count": 1})
    assert memd.known() == []
