"""The commands that work in a project."""

from tests.experience.work import ask, commands, on_day
from tests.support.homes import API


def test_a_command_is_told_without_its_pipes_and_with_its_folder(memd, home):
    session = on_day(home, 1).user("check it").ran(f"cd {API} && cargo test 2>&1 | tail -5")
    session.ran(f"cd {API}/web && timeout 60 npm run build").ran("cd /opt/other && make test").ran("git status")
    assert commands(memd) == ["cargo test", "cd web && npm run build"]


def test_variants_count_together_and_the_one_for_the_whole_project_is_shown(memd, home):
    for day, target in enumerate(("./api -run Login", "./...", "./...", "./db", "./db", "./db"), 1):
        on_day(home, day).user("check it").ran(f"go test {target}")
    (command,) = ask(memd, "commands")["commands"]
    assert (command["command"], command["sessions"], command["purpose"]) == ("go test ./...", 6, "test")


def test_a_command_that_has_only_failed_is_not_told(memd, home):
    on_day(home, 1).user("check it").failed("make lint", "2 problems").ran("make test | tail", "Missing script: test")
    assert not commands(memd)


def test_a_command_whose_script_is_gone_is_no_longer_told(memd, home):
    on_day(home, 1).user("check it").ran("npm run lint")
    on_day(home, 2).user("check it").failed("npm run lint", 'Missing script: "lint"')
    assert not commands(memd)


def test_a_new_runner_takes_the_old_ones_place(memd, home):
    for day in range(1, 8):
        on_day(home, day).user("check it").ran("npm test" if day < 6 else "pnpm test")
    assert commands(memd) == ["pnpm test"]


def test_a_question_picks_by_purpose_and_by_word(memd, home):
    on_day(home, 1).user("check it").ran("npx vitest run").ran("npx eslint .").ran("npm run test:e2e").ran(
        "npm publish"
    )
    assert set(commands(memd, query="How do I run the tests?")) == {"npx vitest run", "npm run test:e2e"}
    assert commands(memd, query="e2e tests")[0] == "npm run test:e2e"
    assert commands(memd, query="how do we release") == ["npm publish"]
    assert not commands(memd, query="walrus")


def test_a_command_with_a_secret_is_not_told(memd, home):
    on_day(home, 1).user("check it").ran("API_TOKEN=Zx81kQp0vB7nW3mT9 npm test")
    assert not commands(memd)


def test_a_command_is_told_with_the_environment_that_it_needs(memd, home):
    on_day(home, 1).user("check it").ran("cd api && source .venv/bin/activate && pytest -q")
    assert commands(memd) == ["source api/.venv/bin/activate && cd api && pytest -q"]


def test_a_script_that_the_top_folder_lacks_still_works_in_its_package(memd, home):
    on_day(home, 1).user("check it").ran("cd web && npm test")
    on_day(home, 2).user("check it").failed("npm test", 'Missing script: "test"').ran("npm -w web test")
    assert "cd web && npm test" in commands(memd)
    assert not ask(memd, "advice", command="cd web && npm test")["lessons"]


def test_a_command_is_shown_for_all_its_tests_if_it_was_ever_run_so(memd, home):
    on_day(home, 1).user("test it").ran("npx jest").ran(".claude/hooks/check-branch.sh")
    for day in (2, 3):
        on_day(home, day).user("test the tariffs").ran("npx jest --testPathPattern=tariffs")
    assert commands(memd) == ["npx jest"]
