"""Reading an editing tool's call as a diff."""

import random

import pytest

from memd.ingest.tool_calls import as_text
from memd_tui.draw.edits import diff_of

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n x\n-old\n+new\n*** End Patch"


def diff(tool, **arguments):
    return diff_of(tool, f"{tool}\n{as_text(arguments)}")


@pytest.mark.parametrize(
    ("tool", "arguments", "lines"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "x\nold", "new_string": "x\nnew"}, [" x", "-old", "+new"]),
        ("replace", {"new_string": "new", "old_string": "old", "file_path": "a.py"}, ["-old", "+new"]),
        ("edit", {"filePath": "a.py", "oldString": "old", "newString": "", "replaceAll": True}, ["-old"]),
        (
            "Write",
            {"file_path": "a.py", "content": "one\npath: two\ncontent: 3"},
            ["+one", "+path: two", "+content: 3"],
        ),
        ("Write", {"file_path": "a.py", "content": "call:\nold_string: x"}, ["+call:", "+old_string: x"]),
        ("Write", {"file_path": "a.py", "content": "*** Begin Patch\nedits: 2"}, ["+*** Begin Patch", "+edits: 2"]),
        ("str_replace_editor", {"command": "create", "path": "a.py", "file_text": "one"}, ["+one"]),
        (
            "MultiEdit",
            {"file_path": "a.py", "edits": [{"old_string": "a"}, {"old_string": "b", "new_string": "c"}]},
            ["-a", "@", "-b", "+c"],
        ),
        ("apply_patch", {"input": PATCH}, ["*Update File: a.py", "@@", " x", "-old", "+new"]),
    ],
)
def test_each_agents_form_of_an_edit_gives_its_lines(tool, arguments, lines):
    found = diff(tool, **arguments)
    assert (found.paths, found.lines) == (["a.py"], lines)


def test_a_call_that_changes_no_file_gives_no_diff():
    assert diff("Bash", command=f"cat <<EOF\n{PATCH}\nEOF") is None
    assert diff("str_replace_editor", command="view", path="a.py") is None
    assert diff("TodoWrite", todos=[{"content": "Ship it", "status": "pending"}]) is None


def test_the_counts_add_up_to_the_change_in_length():
    pick = random.Random(5)
    words = ["a", "b", "+c", "-d", "@@", "--- e", "path: f", "content: g"]
    for _ in range(200):
        old, new = (["start", *pick.choices(words, k=pick.randrange(9)), end] for end in ("old", "new"))
        found = diff("Edit", file_path="a.py", old_string="\n".join(old), new_string="\n".join(new))
        assert found.added - found.removed == len(new) - len(old)
