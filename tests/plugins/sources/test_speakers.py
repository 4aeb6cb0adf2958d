"""Words are given to whoever wrote them, whatever role the agent records them under."""

import json

import pytest

from memd.text.prompts import plan_start
from memd_plugins.sources import codex
from tests.support.reading import said_in
from tests.support.writers import Claude, Codex, Gemini, append

HEARTBEAT = "<heartbeat>\n<automation_id>nightly</automation_id>\n<instructions>\n{}\n</instructions>\n</heartbeat>"


@pytest.mark.parametrize(
    ("prompt", "role"),
    [
        (
            'Another Claude session sent a message:\n<teammate-message teammate_id="db">Done.</teammate-message>',
            "other",
        ),
        ("Another Claude session sent a message while you were working:\nThe table is in.", "other"),
        ('<agent-message from="db">\nDone.\n</agent-message>', "other"),
        ("Another Claude session sent a message: what does that line mean?", "user"),
    ],
)
def test_what_another_claude_sends_is_not_the_persons(home, prompt, role):
    assert [role for role, _ in said_in(Claude(home).user(prompt).path)] == [role]


@pytest.mark.parametrize(
    ("prompt", "stored"),
    [
        (HEARTBEAT.format("Check the build."), ("other", "Automation: nightly\n\nCheck the build.")),
        ("Automation: Digest\nAutomation ID: digest\n\nSum up.", ("other", None)),
        ("Automation: is it worth it here?", ("user", None)),
        ("Please implement this plan: first the table, then the form.", ("user", None)),
        (
            '<send_user_message_question_reply>\n[{"question": "Which?", "answer": "Redis (Recommended)"}]\n'
            "</send_user_message_question_reply>",
            ("user", "Redis"),
        ),
    ],
)
def test_codex_prompts_are_the_persons_only_if_they_typed_them(home, prompt, stored):
    role, words = stored
    assert said_in(Codex(home).user(prompt).path) == [(role, words or prompt)]


@pytest.mark.parametrize(
    "lead_in",
    [
        "PLEASE IMPLEMENT THIS PLAN:",
        "A previous agent produced the plan below for the task. Go through implementation and verification.\n",
    ],
)
def test_a_plan_that_codex_resends_is_an_approved_plan(home, lead_in):
    ((role, text),) = said_in(Codex(home).user(f"{lead_in}\n# Report worker\nWe will use Celery.").path)
    assert role == "other"
    assert text[plan_start(text) :].startswith("# Report worker")


def test_a_plan_that_cursor_builds_is_an_approved_plan(home):
    words = "Implement the plan as specified, it is attached for your reference. See that you completed all the to-dos."
    prompts = [f"Report worker\n\n{words}", f"{words} And never touch billing."]
    records = [{"role": "user", "message": {"content": f"<user_query>{prompt}</user_query>"}} for prompt in prompts]
    (role, plan), typed = said_in(append(home / ".cursor/projects/api/agent-transcripts/a.jsonl", *records))
    assert (role, plan[plan_start(plan) :]) == ("other", "Report worker")
    assert typed == ("user", prompts[1])


def test_answers_to_codex_are_the_persons_unless_they_are_secret(home):
    answers = json.dumps({"answers": {"broker": {"answers": ["None of the above", "user_note: We use RabbitMQ."]}}})
    chat = Codex(home).user("plan the queue").tool("request_user_input", {"questions": [{"id": "broker"}]}, answers)
    chat.tool("request_user_input", {"questions": [{"id": "broker", "isSecret": True}]}, answers)
    chat.tool("exec_command", {"cmd": "cat answers.json"}, answers)
    assert [text for role, text in said_in(chat.path) if role == "user"] == ["plan the queue", "We use RabbitMQ."]


def test_answers_to_gemini_and_reasons_against_its_plan_are_the_persons(home):
    answers = json.dumps({"answers": {"0": "We use RabbitMQ."}})
    chat = Gemini(home).tool("ask_user", {}, answers).tool("read_file", {}, answers)
    chat.tool("exit_plan_mode", {}, "Plan rejected. User feedback: Keep the cron job.\n\nThe plan is stored at: /p.md")
    assert [text for role, text in said_in(chat.path) if role == "user"] == ["We use RabbitMQ.", "Keep the cron job."]


def test_a_stored_prompt_that_was_not_the_persons_loses_its_role_and_memories(memd, home, monkeypatch):
    chat = Codex(home).user(
        "Automation: Digest\nAutomation ID: digest\n\nRemember that the digest goes out on Fridays."
    )
    chat.user("PLEASE IMPLEMENT THIS PLAN:\nRemember that the reports are built by Celery.")
    with monkeypatch.context() as patch:
        patch.setattr(codex, "whose_words", lambda text: ("user", text))
        patch.setattr(codex.Codex, "version", 2)
        (session,) = memd.sessions()
        before = memd.call("sessions.get", id=session["id"])["messages"]
        kept, _ = memd.memories()
        memd.edit(kept, pinned=True)
        memd.stop()
    memd.settle()
    after = memd.call("sessions.get", id=session["id"])["messages"]
    assert [(message["id"], message["role"]) for message in after] == [(message["id"], "other") for message in before]
    assert memd.known() == [kept["text"]]


@pytest.mark.parametrize("agent", ["codex", "claude"])
def test_a_scheduled_run_is_not_where_the_person_stopped_until_they_join_it(memd, home, agent):
    Claude(home).user("finish the invoice export").assistant("The invoice export still lacks the VAT column.")
    if agent == "codex":
        run = Codex(home).user("Automation: Digest\nAutomation ID: digest\n\nSum up the commits.")
    else:
        run = Claude(home, day="2026-04-01", entrypoint="claude-desktop", promptSource="sdk")
        run.user('<scheduled-task name="digest">Sum up the commits.</scheduled-task>').tool("Bash", {}, "none")
    run.assistant("Nothing is new.")
    assert "VAT" in memd.context()
    run.user("add the authors to the digest").assistant("The digest now lists the authors.")
    assert "authors" in memd.context()
