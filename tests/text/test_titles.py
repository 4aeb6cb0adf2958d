"""Which message names a session, and with what words."""

import pytest

from memd.store.rows import opener_rank
from memd.text.titles import title_of

PLAN = "Implement the following plan:\n\n"
COMMITTED = "Running hooks\n[fix/uploads 1a2b3c4] Cap uploads\n 1 file changed, 2 insertions(+)"
SUMMARY = "This session is being continued from a previous conversation.\n\nSummary:\n1. Primary Request and Intent:\n"


@pytest.mark.parametrize(
    ("messages", "title"),
    [
        ([("other", f"{PLAN}# Plan: Cap uploads\n\n## Context\nThey are big."), ("user", "commit")], "Cap uploads"),
        ([("user", "uploads are slow"), ("user", "PLEASE IMPLEMENT THIS PLAN:\n# Cap uploads")], "Cap uploads"),
        ([("other", f"{PLAN}# Plan\n\n## Context\n\nUploads are too big.")], "Uploads are too big."),
        ([("other", f"{PLAN}# Plan-first uploads")], "Plan-first uploads"),
        ([("user", "hi"), ("user", "!git pull"), ("user", "cap uploads"), ("user", "and avatars")], "cap uploads"),
        ([("user", "please review this branch"), ("user", "rename the helper")], "please review this branch"),
        ([("user", "comit"), ("assistant", "Staging the uploader."), ("tool", COMMITTED)], "Cap uploads"),
        ([("user", "/commit"), ("tool", COMMITTED)], "Cap uploads"),
        (
            [("user", "continue"), ("assistant", "Let me see the cap."), ("assistant", "It is 5 MB.\nBye")],
            "It is 5 MB.",
        ),
        ([("user", "/review"), ("user", "181")], "/review"),
        ([("user", "/backlog"), ("user", "3 sounds like the quickest")], "/backlog"),
        ([("user", "/backlog"), ("user", "cap uploads")], "cap uploads"),
        ([("user", "/release minor"), ("user", "mention the cap")], "/release minor"),
        ([("user", "/etc/hosts is stale"), ("user", "cap uploads")], "/etc/hosts is stale"),
        ([("user", "<pasted_content id=1>\nE 413\n</pasted_content>\ncap uploads")], "cap uploads"),
        ([("user", "$ make\nE 413\n\nwhy are uploads refused?")], "why are uploads refused?"),
        ([("user", "--- LOG ---\n### User:\n[Image #1] cap uploads")], "cap uploads"),
        ([("other", '<teammate-message teammate_id="a">\nCap uploads\n</teammate-message>')], "Cap uploads"),
        (
            [("other", '<teammate-message summary="Cap uploads">\nSee task 4 of ours\n</teammate-message>')],
            "Cap uploads",
        ),
        ([("other", f"{SUMMARY}   Cap uploads.\n\n2. Files"), ("user", "continue")], "Cap uploads."),
        (
            [("other", "<task-notification>build b1 ended</task-notification>"), ("assistant", "It is green.")],
            "It is green.",
        ),
        ([("user", "yes"), ("tool", "some output")], "yes"),
    ],
)
def test_a_session_is_named_after_its_most_telling_message(messages, title):
    ranks = {opener_rank(role, text, time): (role, text) for time, (role, text) in enumerate(messages)}
    assert title_of(*ranks[min(ranks.keys() - {None})]) == title
