"""How the Markdown that agents keep for themselves is cut into notes."""

import pytest

from memd.ingest.note_formats import list_notes, topic_notes


def listed(text):
    return [(note.heading, note.text) for note in list_notes(text)]


def test_a_note_has_its_headings_and_keeps_its_bans_and_conditions():
    text = (
        "# Shop memory\n## Releases\n- Tag first\n### Never\n- Force a push\n## On Windows only\n- Use the old linker"
    )
    assert listed(text) == [
        ("Releases", "Tag first"),
        ("Releases", "Never: Force a push"),
        ("", "On Windows only: Use the old linker"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "[Releases](releases.md) — how they go out",
        "**[releases.md](./releases.md)**",
        "Releases: [the steps](releases.md#steps)",
        "See `releases.md` for the steps",
        "releases.md - how they go out",
        "[x] Move the fonts",
    ],
)
def test_a_pointer_or_a_finished_task_is_no_note(line):
    assert listed(f"- {line}\n- Never edit `README.md` by hand") == [("", "Never edit `README.md` by hand")]


def test_a_short_block_of_code_stays_with_the_words_that_introduce_it():
    long = "```\n" + "step\n" * 9 + "```\n"
    text = f"{long}\n- Tag first\n\nTo reset the queue, run:\n```sh\nqueuectl purge --all\n```\n"
    assert listed(text) == [("", "Tag first"), ("", "To reset the queue, run: `queuectl purge --all`")]


def test_only_a_checkbox_makes_an_open_item():
    notes = list_notes("## Task runner\n- It is just\n- [ ] Pin its version\n## Conventions\n- Tabs in makefiles")
    assert [note.kind for note in notes] == ["fact", "open_item", "preference"]


@pytest.mark.parametrize(
    "fields",
    [
        "description: Tests: no mocks\ntype: feedback",
        'description: "Tests: no mocks"\nmetadata:\n  type: feedback',
        "description: >\n  Tests: no\n  mocks\ntype: feedback",
    ],
)
def test_a_topic_file_is_one_note_that_starts_with_its_summary(fields):
    (note,) = topic_notes(
        "a.md", f"---\nname: mocks\n{fields}\n---\nUse a real database.\n\n## Avoid\n- Stubs\n- Fakes\n"
    )
    assert (note.text, note.kind) == ("Tests: no mocks.\nUse a real database.\nAvoid:\n- Stubs\n- Fakes", "preference")


def test_a_topic_file_without_a_title_is_named_by_its_file_and_an_empty_one_is_no_note():
    assert topic_notes("slow_builds.md", "Clear the cache.")[0].text == "slow builds:\nClear the cache."
    assert topic_notes("a.md", "---\nname: a\n---\n# Title\n") == []
