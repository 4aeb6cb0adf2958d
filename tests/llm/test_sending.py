"""What is sent to a language model, when, and how often."""

import json
import threading
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from memd.errors import Conflict, Invalid
from memd.llm import reader
from memd.runtime import config
from memd.system.paths import Paths
from tests.llm.sessions import CORRECTION, RULE, RULE_CLAIM, by_model, corrected, distill
from tests.support.homes import API, eventually
from tests.support.mock_llm import answer
from tests.support.writers import Claude


def problems(memd):
    return " ".join(problem["reason"] for problem in memd.call("status")["problems"])


def test_without_the_setting_nothing_can_be_sent(memd):
    with pytest.raises(Invalid, match=r"add \[llm\]"):
        memd.call("distill.plan")


def test_only_likely_prompts_and_the_replies_around_them_are_sent_and_redacted(memd, home, llm):
    corrected(home).user("commit").assistant("Committed.").user("we log in with password=hunter2Xq9Lm")
    Claude(home).user("Rename the pelican helper").assistant("It is renamed.")
    distill(memd)
    (request,) = llm.requests
    assert CORRECTION in llm.sent()
    assert [word for word in ("walrus", "pelican", "hunter2", "Speed up") if word in llm.sent()] == []
    assert request["response_format"]["json_schema"]["strict"]
    assert "tools" not in request


def test_a_hard_won_fix_is_sent_with_its_cause(memd, home, llm):
    chat = Claude(home).user("Make the importer finish")
    for _ in range(2):
        chat.tool("Bash", {"command": "make import"}, "Exit code 1\nhang", error=True)
    chat.assistant("The root cause was a lock that the reporter kept. It is now released.")
    distill(memd)
    assert "a lock that the reporter kept" in llm.sent()


def test_excluded_local_scripted_running_and_other_peoples_sessions_stay_here(memd, home, llm):
    corrected(home, cwd="/home/dev/secret")
    corrected(home, cwd="/home/dev/local")
    corrected(home, entrypoint="sdk-py")
    memd.save(CORRECTION, session="running", project=API)
    memd.tell("we never ship on Mondays, ann says", 1, actor="ann")
    ended = [session for session in memd.sessions() if session["native_id"] != "running"]
    assert len(ended) == 4
    others = '[exclude]\nprojects = ["secret"]\n[sync]\nlocal_projects = ["local"]\n'
    home.configure(others + llm.settings)
    for session in ended:
        memd.call("distill.next", session=session["id"], destination=f"tiny at {llm.url}")
    assert distill(memd) == llm.requests == []
    assert memd.call("distill.plan")["running"] == 1
    home.configure(others + llm.settings + 'actors = ["ann"]\n')
    distill(memd)
    assert "Mondays" in llm.sent()


def test_a_memory_from_a_local_project_is_not_shown_to_the_model(memd, home, llm):
    home.configure('[sync]\nlocal_projects = ["local"]\n' + llm.settings)
    Claude(home, cwd="/home/dev/local").user("In all my projects, never upload invoices on a Sunday.")
    corrected(home)
    assert memd.memories()[0]["project"] is None
    distill(memd)
    assert "Sunday" not in llm.sent()


def test_nothing_is_sent_while_the_settings_have_a_fault_or_to_a_model_that_was_not_agreed_to(memd, home, llm):
    corrected(home)
    memd.settle()
    (session,) = memd.call("distill.plan")["sessions"]
    with pytest.raises(Conflict):
        memd.call("distill.next", session=session, destination="another")
    home.configure(llm.settings + '[exclude]\nprojekts = ["api"]\n')
    with pytest.raises(Invalid, match="fault"):
        memd.call("distill.next", session=session, destination=f"tiny at {llm.url}")
    assert llm.requests == []


def test_a_prompt_is_paid_for_once_through_forks_restarts_and_a_reindex(memd, home, llm):
    chat = corrected(home)
    fork = Claude(home)
    fork.write(chat.path.read_text().replace(chat.id, fork.id).encode())
    memd.settle()
    assert memd.call("distill.plan")["requests"] == 1
    distill(memd)
    memd.stop()
    memd.call("reindex")
    distill(memd)
    assert len(llm.requests) == 1


def say_now(memd, text):
    memd.save(text, session=text, project=API, time=datetime.now(UTC).isoformat())
    memd.settle()
    memd.core.model_reader.worker.wake()


@pytest.fixture
def one_day(monkeypatch):
    """Keep midnight from renewing the daily cap during a test."""
    today = date.today()
    monkeypatch.setattr(reader, "date", SimpleNamespace(today=lambda: today))


def test_the_background_reads_only_new_work_up_to_the_daily_cap(memd, home, llm, monkeypatch, one_day):
    monkeypatch.setattr(reader, "QUIET", 0)
    home.configure(llm.settings + "daily_tokens = 1500\n")
    corrected(home)
    memd.settle()
    eventually(lambda: reader.marks.load(memd.core.db)[reader.Mark.LLM_SINCE])
    say_now(memd, "we feed the otters at noon")
    eventually(lambda: llm.requests)
    say_now(memd, "we feed the herons at dusk")
    assert eventually(lambda: "1,500 tokens are used up" in problems(memd))
    assert len(llm.requests) == 1
    assert "otters" in llm.sent()


def test_the_daily_cap_counts_the_tokens_that_a_server_reports(memd, llm, monkeypatch, one_day):
    monkeypatch.setattr(reader, "QUIET", 0)
    llm.replies = [{"choices": [{"message": {"content": json.dumps(answer())}}], "usage": {"total_tokens": 49_900}}]
    eventually(lambda: reader.marks.load(memd.core.db)[reader.Mark.LLM_SINCE])
    say_now(memd, "we feed the otters at noon")
    say_now(memd, "we feed the herons at dusk")
    assert eventually(lambda: "50,000 tokens are used up" in problems(memd))
    assert len(llm.requests) == 1


def test_a_failure_in_the_background_shows_in_status_and_is_not_tried_again_at_once(memd, llm, monkeypatch):
    monkeypatch.setattr(reader, "QUIET", 0)
    llm.replies = [(429, {"Retry-After": "30"})]
    memd.settle()
    eventually(lambda: reader.marks.load(memd.core.db)[reader.Mark.LLM_SINCE])
    say_now(memd, "we feed the otters at noon")
    eventually(lambda: "HTTP 429" in problems(memd))
    say_now(memd, "we feed the herons at dusk")
    assert memd.hits("herons")
    assert len(llm.requests) == 1
    distill(memd)
    assert problems(memd) == ""


def test_a_prompt_that_keeps_bringing_nonsense_is_given_up(memd, home, llm):
    corrected(home)
    llm.replies = ["Sure! Here are my notes.", "{", '{"memories": 3}']
    for _ in range(3):
        assert "not the JSON" in distill(memd)[0]["failure"]
    assert distill(memd) == []


def test_a_model_that_hangs_times_out_and_holds_nothing_else_up(memd, home, llm):
    home.configure(llm.settings + "timeout_seconds = 1\n")
    released = threading.Event()
    meanwhile = []
    llm.replies = [lambda: meanwhile.append(memd.tell("I live in Bern.", 1)) or released.wait(30)]
    corrected(home)
    assert "did not answer in 1 s" in distill(memd)[0]["failure"]
    released.set()
    assert eventually(lambda: meanwhile)


def test_a_key_goes_to_its_address_alone_and_is_never_shown(memd, home, llm, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k3y-0001")
    home.configure(llm.settings + 'key_variable = "MY_KEY"\n')
    corrected(home)
    llm.replies = [(307, {"Location": f"{llm.url}/elsewhere"}), (302, {"Location": "/elsewhere"}), (401, {})]
    failures = [distill(memd)[0]["failure"] for _ in range(3)]
    assert [headers["Authorization"] for headers in llm.headers] == ["Bearer k3y-0001"] * 3
    assert "HTTP 401: refused" in failures[2]
    assert "k3y" not in json.dumps(failures)
    assert home.files_holding("k3y-0001") == []


def test_a_server_that_takes_no_schema_is_asked_for_plain_json(memd, home, llm):
    corrected(home)
    llm.replies = [(400, {}), answer(RULE_CLAIM)]
    distill(memd)
    assert llm.requests[1]["response_format"] == {"type": "json_object"}
    assert by_model(memd) == [("active", RULE)]


def test_a_server_that_takes_no_format_and_answers_in_parts_is_understood(memd, home, llm):
    corrected(home)
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": json.dumps(answer(RULE_CLAIM))}]
    llm.replies = [
        (500, {}, "response_format is not supported"),
        (422, {}),
        {"choices": [{"message": {"content": parts}}]},
    ]
    distill(memd)
    assert "response_format" not in llm.requests[2]
    assert by_model(memd) == [("active", RULE)]


def test_an_answer_that_was_cut_off_is_reported_as_that(memd, home, llm):
    corrected(home)
    llm.replies = [{"choices": [{"message": {"content": None}, "finish_reason": "length"}]}]
    assert "cut off" in distill(memd)[0]["failure"]


def test_a_session_that_the_server_refuses_does_not_keep_the_others_waiting(memd, home, llm):
    corrected(home, day="2026-02-01")
    Claude(home).user("we never feed the herons")
    memd.settle()
    plan = memd.call("distill.plan")
    refused, other = plan["sessions"]
    llm.replies = [(403, {})]
    assert memd.call("distill.next", session=refused, destination=plan["destination"])["failure"]
    assert memd.call("distill.plan")["sessions"] == [other, refused]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('url = "http://localhost:1/v1"', "needs llm.model"),
        ('model = "m"', "needs a url or an agent"),
        ('url = "http://localhost:1/v1"\nmodel = "m"\nagent = "claude"', "either"),
        ('url = "localhost:11434"\nmodel = "m"', "base of an API"),
        ('url = "https://me:s3cret@api.example/v1"\nmodel = "m"', "no login"),
        ('url = "http://api.example/v1"\nmodel = "m"\nkey_variable = "KEY"', "in clear"),
        ('url = "https://api.example/v1"\nmodel = "m"\nkey_variable = "sk-s3cret"', "not the key"),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(home, settings, cause):
    home.configure(f"[llm]\n{settings}\n")
    with pytest.raises(Invalid, match=cause) as refusal:
        config.load(Paths())
    assert "s3cret" not in str(refusal.value)


def test_the_command_sends_only_when_told_to_and_goes_on_after_a_kill(home, daemon, llm):
    corrected(home, day="2026-02-01")
    Claude(home).user("we never feed the herons")
    daemon.settle()
    unasked = home.cli("distill")
    assert f"To tiny at {llm.url}: 2 requests of about" in unasked.stderr
    assert "add --yes" in unasked.stderr
    assert CORRECTION in home.cli("distill", "--dry-run").stdout
    assert llm.requests == []

    llm.replies = [(429, {}), answer(RULE_CLAIM), lambda: daemon.stop(kill=True) and answer()]
    home.cli("distill", "--yes")
    home.stop_daemon()
    daemon.start()
    assert home.cli("distill", "--yes").returncode == 0
    assert sum(CORRECTION in json.dumps(request) for request in llm.requests) == 2  # The first was turned down.
    assert by_model(daemon) == [("active", RULE)]
