"""The source plugin for Zed."""

from tests.plugins.sources.samples import ID, SHOP, run_sql, zed_step, zed_thread
from tests.store.typed import work_done


def prompt(*content):
    return {"User": {"id": ID, "content": content}}


def test_an_early_thread_keeps_its_messages_when_zed_upgrades_it(memd, home):
    turns = [("user", "hello"), ("assistant", "Hi.")]
    zed_thread(home, *({"role": role, "segments": [{"type": "text", "text": words}]} for role, words in turns))
    assert memd.said() == turns
    mention = {"Mention": {"uri": {"File": {"abs_path": f"{SHOP}/a.py"}}, "content": "Always use tabs."}}
    reply = {"Agent": {"content": [{"Text": "Hi."}], "tool_results": {}}}
    zed_thread(home, prompt({"Text": "hello"}), reply, prompt({"Text": "tidy "}, mention), day=29)
    assert memd.said() == [*turns, ("user", f"tidy @{SHOP}/a.py")]


def test_a_denied_call_is_refused_and_a_subagents_task_is_not_the_persons(memd, home):
    denied = zed_step("terminal", {"command": "git push"}, "Permission to run tool denied by user", is_error=True)
    zed_thread(home, prompt({"Text": "ship it"}), denied)
    zed_thread(home, prompt({"Text": "Always use tabs."}), id="child", parent=ID)
    (child,) = [session for session in memd.sessions() if session["parent"]]
    assert memd.said(child) == [("other", "Always use tabs.")]
    assert work_done(memd)[0][:2] == ("git push", "refused")


def test_a_damaged_thread_costs_only_itself(memd, home):
    zed_thread(home, prompt({"Text": "lost"}), id="damaged")
    path = zed_thread(home, prompt({"Text": "kept"}))
    run_sql(path, "UPDATE threads SET data = substr(data, 1, 20) WHERE id = 'damaged';")
    assert memd.said() == [("user", "kept")]
    assert [problem["path"] for problem in memd.settle()["problems"]] == [str(path)]
