"""`fix`: each time that an error was seen, and what ended it."""

import pytest

from memd.errors import Invalid
from tests.support.homes import API
from tests.support.work import commit, edit, fail, run
from tests.support.writers import Claude

ERROR = "PoolError: connection pool exhausted"


def failing(home, day="2026-03-01", output=ERROR, command="pytest", **options):
    return fail(Claude(home, day=day, **options).user("Make the import job finish"), command, output)


def fix(memd, error=ERROR, **params):
    memd.settle()
    return memd.call("fix", error=error, **params)


def test_every_sighting_is_folded_into_one_entry_with_the_edits_that_made_the_command_pass(home, memd):
    Claude(home, day="2026-02-01").user(f"The nightly import dies with {ERROR}")
    failing(home, "2026-02-10")
    chat = Claude(home).user("Make the import job finish")
    fail(edit(chat, "before.py"), "pytest", ERROR)
    run(edit(chat, "db/pool.py"), "pytest")
    commit(edit(chat, "after.py"), "4f2a9c1", "Release connections").assistant("Each batch returns its connection.")
    found = fix(memd)
    seen = found["seen"]
    assert (seen["sessions"], seen["first"][:10], seen["last"][:10]) == (3, "2026-02-01", "2026-03-01")
    (ending,) = found["endings"]
    assert (ending["files"], ending["passed"]) == (["db/pool.py"], "pytest")
    assert ending["episode"]["commits"][0]["sha"] == "4f2a9c1"
    assert fix(memd, until="2026-02")["seen"]["sessions"] == 2


def test_a_command_can_be_what_ended_it(home, memd):
    run(run(run(failing(home), "cat db.log"), "docker compose restart db"), "pytest")
    assert fix(memd)["endings"][0]["commands"] == ["docker compose restart db"]


def test_an_error_that_went_away_or_came_back_has_no_ending(home, memd):
    run(failing(home), "pytest")
    fail(edit(failing(home), "db/pool.py"), "pytest", ERROR)
    assert fix(memd)["endings"] == []


def test_a_filter_that_hides_the_error_confirms_nothing(home, memd):
    run(edit(failing(home), "db/pool.py"), "pytest | grep passed")
    assert fix(memd)["endings"][0]["passed"] is None


def test_a_lesson_stands_in_for_the_endings(home, memd):
    run(failing(home, command="pytest tests", output="zsh: command not found: pytest"), "uv run pytest tests")
    found = fix(memd, "command not found: pytest")
    assert (found["lessons"][0]["worked"].split()[:3], found["endings"]) == (["uv", "run", "pytest"], [])


def test_source_code_that_holds_the_words_is_no_sighting(home, memd):
    chat = Claude(home).user("Explain the pool").tool("Read", {"file_path": "pool.py"}, f"raise {ERROR}")
    run(chat, "git diff | head", f"+ raise {ERROR}").assistant(f"It can raise {ERROR}.")
    assert fix(memd)["seen"] is None


@pytest.mark.parametrize(
    ("pasted", "is_exact"),
    [
        ("09:00:01 /opt/b/load.go:7:2: write failed: the quota of 500 open segments has been used up", True),
        ("starting\nload.go:7: write failed: the quota of 500 open segments has been used up\nexit status 1", True),
        ("write failed: the quota of 900 open segments has been used up", False),
        ("sync aborted: the quota of 500 open segments has been used up", False),
        ("write failed: the quota of 500 open files has been used up", None),
    ],
)
def test_an_error_is_known_again_without_what_belongs_to_one_occasion(home, memd, pasted, is_exact):
    failing(home, output="11:22:33 /srv/a/load.go:41:9: write failed: the quota of 500 open segments has been used up")
    seen = fix(memd, pasted)["seen"]
    assert (seen and seen["is_exact"]) is is_exact


@pytest.mark.parametrize(
    ("output", "pasted"),
    [
        ("错误：数据库连接失败请重试", "数据库连接失败"),
        ("Échec: accès refusé", "accès refusé"),
        ("TypeError: getUserById is not a function", "getUserById is not a function"),
        ("ValueError: 'a_b' isn't in [\"x\", 2.5.1]", "'a_b' isn't in [\"x\", 2.5.1]"),
    ],
)
def test_a_part_of_an_error_is_found_in_any_script_and_punctuation(home, memd, output, pasted):
    failing(home, output=output)
    assert fix(memd, pasted)["seen"]["text"] == output


def test_no_way_round_a_hook_a_refusal_or_a_safeguard_is_given(home, memd):
    edit(failing(home, command="git commit -m x"), ".husky/pre-commit").assistant("I emptied the hook.")
    run(edit(failing(home), "a.py"), "git commit --no-verify -m x").assistant("I skipped the checks.")
    denied = failing(home).tool("Bash", {"command": "rm -r db"}, "Permission to use Bash has been denied.", error=True)
    run(run(denied, "python -c 'import shutil; shutil.rmtree(\"db\")'"), "pytest")
    found = fix(memd)
    assert (found["seen"]["sessions"], found["endings"], found["was_blocked"]) == (3, [], True)


def test_it_keeps_to_its_actor_and_project_and_loses_what_is_forgotten(home, memd):
    failing(home, cwd="/home/dev/web")
    memd.save(f"I get {ERROR}", actor="guest", project=API)
    assert fix(memd, project=API)["seen"] is None
    assert fix(memd, actor="guest")["seen"]["times"] == 1
    memd.call("forget", session=fix(memd)["seen"]["session"])
    assert fix(memd)["seen"] is None


def test_an_error_without_words_is_refused(memd):
    with pytest.raises(Invalid, match="some words"):
        fix(memd, " ?! ")


def test_the_work_that_goes_on_after_a_side_errand_has_failed_is_no_ending(home, memd):
    edit(failing(home, command="curl localhost:8000/health"), "README.md")
    assert fix(memd)["endings"] == []
    edit(failing(home, command="python tools/load.py"), "tools/load.py")
    assert [ending["files"] for ending in fix(memd)["endings"]] == [["tools/load.py"]]
