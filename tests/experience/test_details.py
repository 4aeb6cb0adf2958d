"""An episode's whole request, its outcome and its edits."""

import pytest

from memd.errors import NotFound
from memd.protocol.grants import Grant
from tests.experience.work import Work, episodes, on_day


def test_the_edits_are_those_that_were_made_also_by_a_subagent(memd, home):
    chat = on_day(home, 1).user("Rename the tariff table.\n\nKeep its index.").edited("db/schema.sql", "first")
    chat.tool("Edit", {"file_path": f"{chat.cwd}/db/schema.sql", "new_string": "lost"}, "No match.", error=True)
    chat.edited("schema.sql", "second").assistant("The table is now called **rates**.")
    path = chat.path.with_suffix("") / "subagents/agent-a1.jsonl"
    helper = Work(home, day="2026-03-01", name=chat.id, path=path, isSidechain=True, agentId="a1")
    helper.user("Update the docs.").edited("README.md", "third")
    (episode,) = episodes(memd)
    details = memd.call("episodes.get", session=episode["session"], message=episode["message"])
    assert details["request"]["text"] == "Rename the tariff table.\n\nKeep its index."
    assert details["outcome"]["text"] == "The table is now called **rates**."
    assert details["tool_calls"] == {"Edit": 4}
    made = {edit["call"]["text"].split()[-1]: edit for edit in details["edits"]}
    files = {word: edit["files"] for word, edit in made.items()}
    assert files == {"first": ["db/schema.sql"], "second": ["schema.sql"], "third": ["README.md"]}
    assert made["third"]["call"]["session"] != episode["session"]


def test_an_episode_beyond_the_grant_is_not_found(memd, home):
    on_day(home, 1).user("Rename the tariff table.").edited("schema.sql")
    (episode,) = episodes(memd)
    for grant in (Grant(("ann",), (), ("read",)), Grant(("owner",), ("/home/dev/shop",), ("read",))):
        with pytest.raises(NotFound):
            memd.call_with(grant, "episodes.get", session=episode["session"], message=episode["message"])
