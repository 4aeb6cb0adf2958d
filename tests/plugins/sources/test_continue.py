"""The source plugin for Continue."""

from tests.plugins.sources import samples
from tests.plugins.sources.samples import ID, write
from tests.store.typed import work_done
from tests.support.databases import text


def item(role, content, **fields):
    return {"message": {"role": role, "content": content}, **fields}


def call(tool, arguments, content, **fields):
    state = {"toolCall": {"function": {"name": tool}}, "parsedArgs": arguments, "status": "done"}
    return item("assistant", "", toolCallStates=[state | {"output": [{"content": content, **fields}]}])


def test_a_blocked_write_is_refused(memd, home):
    samples.continue_cli(home)
    assert work_done(memd)[-1][:2] == (("b.py",), "refused")


def test_the_extensions_session_is_read_without_its_attached_files(memd, home):
    history = [
        item("user", [text("build it")], contextItems=[{"content": "Always use tabs."}]),
        call("run_terminal_command", {"command": "make"}, "no rule", status="Command failed with exit code 2"),
        item("tool", "no rule"),
        call("single_find_and_replace", {"filepath": "Makefile"}, "Edited."),
        call("AskQuestion", {"question": "Which?"}, 'User selected option 1: "SQS"'),
    ]
    document = {"title": "Repair the Makefile", "workspaceDirectory": "file:///home/dev/my%20shop", "history": history}
    write(home / f".continue/sessions/{ID}.json", document)
    (session,) = memd.sessions()
    assert (session["title"], session["project"]) == ("Repair the Makefile", "/home/dev/my shop")
    assert work_done(memd) == [("make", "failed", 2, "no rule"), (("Makefile",), "ok", None, "Edited.")]
    assert [words for role, words in memd.said() if role != "tool"] == ["build it", "SQS"]


def test_what_follows_a_compaction_replaces_nothing_before_it(memd, home):
    path = home / f".continue/sessions/{ID}.json"
    write(path, {"history": [item("user", "go on"), item("assistant", "One.")]})
    memd.settle()
    summary = item("assistant", "So far.", conversationSummary="So far.")
    write(path, {"history": [summary, item("user", "go on"), item("assistant", "Two.")]})
    assert [words for _, words in memd.said()] == ["go on", "One.", "So far.", "go on", "Two."]


def test_the_later_of_two_values_holds_although_neither_has_a_time(memd, home):
    ports = [item("user", f"Remember that staging listens on port {port}.") for port in (5433, 7001, 6002)]
    write(home / f".continue/sessions/{ID}.json", {"workspaceDirectory": samples.SHOP, "history": ports})
    assert memd.known() == ["Staging listens on port 6002."]
