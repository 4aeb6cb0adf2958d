"""The source plugin for Factory's Droid."""

from tests.plugins.sources import samples
from tests.store.typed import work_done
from tests.support.databases import text
from tests.support.writers import append


def message(id, role, *blocks):
    return {"type": "message", "id": id, "message": {"role": role, "content": blocks}}


def step(id, tool, arguments, output, is_error=False):
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}
    call = {"type": "tool_use", "id": id, "name": tool, "input": arguments}
    return message(f"{id} call", "assistant", call), message(f"{id} result", "user", result)


def test_answers_are_the_persons_and_a_cancelled_call_is_refused(memd, home):
    answers = "1. [question] Which queue?\n[answer] SQS\n\n2. [question] Where?\n[answer] In Ireland"
    append(
        samples.droid(home),
        *step("a", "AskUser", {}, answers),
        *step("b", "Read", {}, answers),
        *step("c", "Execute", {"command": "git push"}, "Error: Tool execution cancelled by user", is_error=True),
        message("d", "user", text("Request cancelled by user")),
    )
    assert [words for role, words in memd.said() if role == "user"] == [samples.PROMPT, "SQS\nIn Ireland"]
    assert work_done(memd)[-1][:2] == ("git push", "refused")


def test_a_subagents_task_is_not_the_persons(memd, home):
    samples.droid(home)
    header = {"type": "session_start", "id": "child", "callingSessionId": memd.sessions()[0]["native_id"]}
    append(home / f".factory/sessions/{samples.QWEN_ID}.jsonl", header, message("a", "user", text("Always use tabs.")))
    (child,) = [session for session in memd.sessions() if session["parent"]]
    assert memd.said(child) == [("other", "Always use tabs.")]
