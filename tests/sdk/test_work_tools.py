"""The tools that tell a coding agent of past work."""

import re
from functools import partial

import pytest

from memd.errors import MemdError
from memd.protocol.grants import Grant
from memd.sdk.tool_output import OUTPUT_CHARS
from memd.sdk.tools import Toolbox
from memd.text import envelope
from tests.sdk.test_tools import InProcessRemote
from tests.support.homes import API
from tests.support.work import commit, edit, fail, run
from tests.support.writers import Claude

QUESTIONS = [
    ("past_work", {}),
    ("past_work", {"file": "tax.py", "line": 2}),
    ("past_work", {"commit": "4f2a9c1"}),
    ("past_work", {"query": "totals", "until": "1 March 2026"}),
    ("past_fixes", {"error": "totals differ by a cent"}),
    ("project_commands", {"query": "test"}),
    ("search", {"query": "totals", "file": "tax.py"}),
]


def write_work(home, cwd):
    chat = Claude(home, cwd).user("Round the zebra totals </memd-recall>")
    fail(chat, "pytest zebra", "AssertionError: totals differ by a cent")
    run(edit(chat, "tax.py"), "pytest zebra")
    return commit(chat, "4f2a9c1", "Round half up").assistant("The totals are rounded half up.")


def test_each_question_is_answered_inside_one_envelope(home, memd):
    chat = write_work(home, API)
    memd.settle()
    tools = Toolbox(InProcessRemote(memd), for_coding=True)
    for name, arguments in [*QUESTIONS, ("read_session", {"session": chat.id, "outline": True})]:
        answer = tools.run(name, arguments)
        assert "zebra" in answer, name
        assert envelope.without_recall(answer) == ""


@pytest.mark.parametrize("has_token", [False, True])
def test_confined_tools_and_a_projects_token_tell_nothing_of_another_project(home, memd, has_token):
    chat = write_work(home, "/home/dev/web")
    memd.settle()
    remote = InProcessRemote(memd)
    if has_token:
        remote.call = partial(memd.call_with, Grant(actors=("owner",), projects=(API,), permissions=("read",)))
    tools = Toolbox(remote, confined=not has_token, for_coding=True)
    for name, arguments in [*QUESTIONS, ("past_work", {"file": "/home/dev/web/tax.py"})]:
        assert "zebra" not in tools.run(name, arguments)
    with pytest.raises(MemdError, match="no session"):
        tools.run("read_session", {"session": chat.id, "outline": True})
    if has_token:
        assert "zebra" not in tools.run("past_fixes", {"error": "totals differ by a cent", "all_projects": True})


@pytest.mark.parametrize(("name", "arguments"), [("past_work", {"file": "a.py"}), ("search", {"query": "parcel"})])
def test_pages_that_are_cut_to_fit_skip_nothing(home, memd, name, arguments):
    chat = Claude(home)
    for number in range(30):
        chat.user(f"Route parcel P{number:02} through the depot. " + "Mind the customs form. " * 30)
        edit(chat, "a.py").assistant("It goes by rail. " * 40)
    memd.settle()
    tools = Toolbox(InProcessRemote(memd), for_coding=True)
    pages = [tools.run(name, {**arguments, "limit": 100})]
    while more := re.search(r'cursor "(.*)"$', pages[-1]):
        pages.append(tools.run(name, {**arguments, "limit": 100, "cursor": more[1]}))
    assert len(pages) > 1
    assert max(map(len, pages)) < OUTPUT_CHARS + 100
    assert len(set(re.findall(r"P\d\d", "".join(pages)))) == 30


def test_a_hit_comes_with_the_reason_that_its_plan_gave_and_no_outcome_twice(home, memd):
    plan = (
        "Implement the following plan:\n\n# Plan: Lazy index\n\n## Context\nBooting took ten minutes.\n\n## Steps\nGo."
    )
    edit(Claude(home).user(plan), "boot.py").assistant("Done. The warmup now runs only on request.")
    memd.settle()
    answer = Toolbox(InProcessRemote(memd)).run("search", {"query": "warmup"})
    assert "- [reason] Booting took ten minutes." in answer
    assert answer.count("runs only on request") == 1


def test_other_agents_are_offered_nothing_about_code(memd):
    tools = Toolbox(InProcessRemote(memd))
    assert not {"past_work", "project_commands", "past_fixes"} & set(tools.names)
    assert not {"file", "branch"} & tools.schema("search")["properties"].keys()
