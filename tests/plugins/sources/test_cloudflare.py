"""The source plugin for Cloudflare Agents."""

from tests.support.databases import Cloudflare, text
from tests.support.reading import said_in
from tests.support.writers import Claude


def test_an_instance_stays_one_session_when_it_is_upgraded_then_moved(memd, home, project):
    use = {"type": "tool-stock", "state": "output-available", "input": {"item": "tea"}, "output": {"left": 3}}
    own = {"type": "dynamic-tool", "toolName": "tool_x7Kq_get_context", "input": {}, "output": "an old note"}
    memd.call("sources.add", path=str(home.path))
    with Cloudflare(project, "alice") as db:
        db.say(1, "user", text("Any tea?"), {"type": "file", "url": "data:image/png;base64,AAAA"}, legacy=True)
        assert memd.said() == [("user", "Any tea?")]
        db.run("DROP TABLE cf_ai_chat_agent_messages")
        db.say(1, "user", text("Any tea?"))
        db.say(2, "assistant", own, use, text("Thr"))
        db.put("cf_agents_state", "cf_state_row_id", {"delivery": "by post"})
        memd.settle()
        db.say(2, "assistant", own, use, text("Three boxes."), chunk=100)
        db.put("cf_agents_state", "cf_state_row_id", {"delivery": "by bike"})
        db.put("cf_agents_session_compactions", "c1", "She asked for tea.", "m1", "m2", 1_780_000_009_000)
        db.put("cf_agents_context_blocks", "memory", "Likes tea", "2026-03-01 10:00:00")
    moved = project.rename(home / "store")
    assert memd.said() == [
        ("user", "Any tea?"),
        ("tool", "tool_x7Kq_get_context"),
        ("tool", "(recalled)"),
        ("tool", "stock\nitem: tea"),
        ("tool", "left: 3"),
        ("assistant", "Three boxes."),
        ("other", "She asked for tea."),
        ("other", "State\ndelivery: by bike"),
        ("other", "memory\nLikes tea"),
    ]
    assert [(session["actor"], session["project"]) for session in memd.sessions()] == [("alice", str(moved))]
    assert not home.files_holding("hunter2")


def test_instances_found_where_a_session_ran_are_never_the_owners(memd, home, project):
    with Cloudflare(project, None, "a") as unnamed, Cloudflare(project, None, "b") as old:
        old.put("_cf_KV", "__ps_name", b'\xff\x0f"\x03bob')
        for db in (unnamed, old):
            db.say(1, "user", text("I live in Lyon."))
    Claude(home, project).user("run the worker")
    assert {session["actor"] for session in memd.sessions(agent="cloudflare")} == {"bob", "unnamed-" + "a" * 16}
    assert memd.known(actor="owner") == []


def test_memds_tools_are_told_from_another_servers_by_the_name_in_their_results(project):
    def search(server, found):
        meta = {"io.modelcontextprotocol/serverInfo": {"name": server}}
        return {"type": "tool-tool_x7_search", "input": {"query": "tea"}, "output": {"_meta": meta, "content": found}}

    with Cloudflare(project, "alice") as db:
        db.say(1, "assistant", search("memd", [text("An old note.")]), search("docs", [text("Green.")]))
    said = ["memd_search", "(recalled)", "tool_x7_search\nquery: tea", "content: Green."]
    assert [words for _, words in said_in(db.path)] == said
