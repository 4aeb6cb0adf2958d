"""The source plugin for Qwen Code."""

import shutil

from tests.plugins.sources import samples
from tests.store.typed import work_done
from tests.support.writers import append


def record(id, kind, *parts, **fields):
    envelope = {"uuid": id, "sessionId": samples.QWEN_ID, "cwd": samples.SHOP, "type": kind}
    return envelope | {"message": {"parts": parts}, **fields}


def result(id, tool, response, **fields):
    return record(id, "tool_result", {"functionResponse": {"id": id, "name": tool, "response": response}}, **fields)


def test_typed_words_and_answers_are_the_persons_and_a_denied_call_is_refused(memd, home):
    call = {"functionCall": {"id": "4", "name": "run_shell_command", "args": {"command": "git push"}}}
    append(
        samples.qwen(home),
        record("1", "user", {"text": "a skill's text"}, systemPayload={"displayText": "/review"}),
        record("2", "user", {"text": "Check the build."}, subtype="cron"),
        record("3", "assistant", {"text": "hm", "thought": True}, call),
        result("4", "run_shell_command", {"error": "No."}, toolCallResult={"errorType": "execution_denied"}),
        result("5", "ask_user_question", {"output": "User has provided the following answers:\n\n**Queue**: SQS"}),
        record("6", "system", subtype="custom_title", systemPayload={"customTitle": "Repair the greeting"}),
    )
    spoken = [(role, words) for role, words in samples.said_at_top(memd) if role != "tool"]
    assert spoken[-3:] == [("user", "/review"), ("other", "Check the build."), ("user", "SQS")]
    assert ("git push", "refused") in [done[:2] for done in work_done(memd)]
    assert memd.sessions(subagents=False)[0]["title"] == "Repair the greeting"


def test_a_rewound_prompt_leaves_no_memory(memd, home):
    log = samples.qwen(home)
    assert memd.known() == ["We deploy on Fridays."]
    append(log, record("1", "system", subtype="rewind", parentUuid=None))
    assert memd.known() == []


def test_a_renamed_log_is_not_taken_for_claudes(memd, home):
    (home / "saved").mkdir()
    shutil.copy(samples.RECORDED / "qwen.jsonl", home / "saved/chat.jsonl")
    memd.call("sources.add", path=str(home / "saved"))
    assert [session["agent"] for session in memd.sessions()] == ["qwen"]
