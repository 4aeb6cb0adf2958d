"""Which notes a Markdown file gives, and what is said of the rest."""

import pytest

from memd.ingest.markdown_notes import MarkdownNotes, markdown_notes


def texts(markdown):
    return [note["values"][0]["text"] for note in markdown_notes(markdown)]


@pytest.mark.parametrize(
    ("label", "lead"),
    [
        ("**Don't**\n", "Don't"),
        ("__Never:__\n\n", "Never"),
        ("## DON'T:\n", "DON'T"),
        ("What to avoid\n=====\n", "What to avoid"),
        ("### Anti-patterns\n", "Anti-patterns"),
        ("❌ **Bad**\n", "❌ Bad"),
        ("Forbidden\n\n", "Forbidden"),
        ("You must not do any of the following.\n\n", "You must not do any of the following"),
        ("## When releasing\n", "When releasing"),
        ("On the build server:\n\n", "On the build server"),
        ("In the mobile app only.\n", "In the mobile app only"),
        ('---\npaths:\n  - "web/**/*.{ts,tsx}"\n---\n', "For web/**/*.{ts,tsx}"),
    ],
)
def test_every_item_keeps_the_ban_or_condition_above_it(label, lead):
    assert texts(f"{label}- Edit the lockfile\n\n- Skip hooks\n") == [
        f"{lead}: Edit the lockfile",
        f"{lead}: Skip hooks",
    ]


def test_a_ban_ends_at_the_next_label():
    markdown = "**Don't**\n- Skip hooks\n**Do**\n- Sign tags\nAvoid:\n- Globals\n\nWe ship on Mondays.\n\n- Tag it\n"
    assert texts(markdown) == ["Don't: Skip hooks", "Sign tags", "Avoid: Globals", "We ship on Mondays.", "Tag it"]


def test_a_ban_in_bold_ends_with_its_list():
    assert texts("**Don't**\n- Skip hooks\n\nWe ship on Mondays.\n") == ["Don't: Skip hooks", "We ship on Mondays."]


def test_paragraphs_quotations_and_tables_are_kept_with_their_limits():
    markdown = (
        "# Rules\n\n**Never push to main.**\n\nDeploys need a\nsecond reviewer.\n\n"
        "> [!WARNING]\n> Keep the vault shut.\n\n"
        "For the docs site:\n\nBuild with Hugo.\n\n| Use | Avoid |\n|---|---|\n| httpx | urllib |\n\n"
        "## Git\n- **Never**\n  - Rebase a release\n"
    )
    assert texts(markdown) == [
        "Never push to main.",
        "Deploys need a second reviewer.",
        "Keep the vault shut.",
        "For the docs site: Build with Hugo.",
        "For the docs site: Use: httpx; Avoid: urllib",
        "Never: Rebase a release",
    ]


def test_what_makes_no_memory_is_named_with_its_line():
    markdown = "# Guide\n1. [Build](#build)\n\n@docs/more.md\n\nNever run this:\n```sh\nmake wipe\n```\n- Use make\n"
    read = MarkdownNotes(markdown)
    assert len(read.notes) == 1
    assert read.left_out == [
        (2, "a link within the file"),
        (4, "“@docs/more.md”"),
        (6, "“Never run this:”"),
        (7, "a block of code"),
    ]


def test_the_command_says_what_it_left_out(home, daemon):
    daemon.start()
    path = home / "AGENTS.md"
    path.write_text("Sign every tag.\n\n```\ngit tag -s\n```\n")
    done = home.cli("import", path)
    assert (done.returncode, done.stderr) == (0, "Left out a block of code: line 3\n")
    assert daemon.known() == ["Sign every tag."]
