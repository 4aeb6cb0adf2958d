"""Splitting command lines, and telling what their steps are for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memd.experience.commands import classify
from memd.experience.mistakes import find_wrong_step, outlines_in
from memd.experience.shell import steps_of
from memd.experience.shell_edits import files_changed_by


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("make test 2>&1 | tail -5", [["make", "test"], ["tail", "-5"]]),
        ("CI=1 npm test > out.txt && echo 'a; b'", [["npm", "test"], ["echo", "'a; b'"]]),
        ("cat > notes.md <<'END'\nmake clean; it's gone\nEND\nls", [["cat"], ["ls"]]),
        ("go test \\\n  ./... # all of them", [["go", "test", "./..."]]),
        ("if true; then echo $(date | cut -c1); fi", [["true"], ["echo", "$(date | cut -c1)"]]),
    ],
)
def test_a_line_is_split_into_its_programs(line, expected):
    assert [step.words for step in steps_of(line)] == expected


def test_a_step_knows_where_earlier_steps_have_led():
    assert [step.folder for step in steps_of('ls; cd web && cd "my app" && npm test')] == ["", "web/my app"]


@pytest.mark.parametrize("line", ["(cd web && make); make", "cd web; make; cd -; make", "pushd web; make; popd; make"])
def test_a_step_knows_when_earlier_ones_have_come_back(line):
    assert [step.folder for step in steps_of(line)] == ["web", ""]


@pytest.mark.parametrize(
    ("command", "purpose", "family"),
    [
        ("uv run pytest -x tests/api", "test", "uv run pytest"),
        ("python -m pytest", "test", "python pytest"),
        ("cargo clippy --all-targets", "lint", "cargo clippy"),
        ("pnpm --filter web test:e2e", "test", "web pnpm test:e2e"),
        ("ruff format .", "format", "ruff format"),
        ("./gradlew assembleDebug", "build", "./gradlew assembleDebug"),
        ("./gradlew :app:testDebugUnitTest", "test", "./gradlew :app:testDebugUnitTest"),
        ("mvn -q -pl core test", "test", "core mvn test"),
        ("yarn workspace api lint", "lint", "api yarn lint"),
        ("npm ci", "install", "npm ci"),
        ("pip install -r requirements.txt", "install", "pip install"),
        ("cargo +nightly fmt", "format", "cargo fmt"),
        ("xcodebuild -scheme App test", "test", "xcodebuild test"),
        ("uv run python manage.py test", "test", "uv run python manage.py test"),
        ("docker compose run --rm app pytest", "test", "docker compose run pytest"),
        ("pytest -k deploy", "test", "pytest"),
        ("make build deploy", "release", "make build to release"),
        ("mvn clean verify", "test", "mvn clean verify"),
        ("make", "build", "make"),
        ("make -j8", "build", "make"),
        ("bundle exec rspec spec/models", "test", "bundle exec rspec"),
        ("dotnet test", "test", "dotnet test"),
        ("./scripts/lint.sh", "lint", "./scripts/lint.sh"),
        ("npm publish", "release", "npm publish"),
    ],
)
def test_a_projects_command_is_recognised(command, purpose, family):
    assert classify(command.split()) == (purpose, family)


@pytest.mark.parametrize(
    "command",
    [
        *("ls tests", "git checkout test", "cat build.log", "npm install left-pad", "pip install pytest"),
        *("pytest --help", "npm view react", "code test_api.py", "mkdir build", "sips -s format png a.svg"),
        *("docker rm test", "docker logs test", "dropdb test", "helm uninstall test", "rtk git push"),
    ],
)
def test_looking_around_and_one_offs_are_no_projects_commands(command):
    assert classify(command.split()) is None


SHELL_TEXT = st.lists(st.sampled_from([*"'\"`$()|&;<>\\#\n -=", "cd ", "git ", "<<E", "timeout ", "-A", "cat "])).map(
    "".join
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(SHELL_TEXT)
def test_any_text_splits_into_steps_that_have_a_program(line):
    steps = steps_of(line)
    assert all(shape[0] for shape in outlines_in(steps))
    for step in steps:
        classify(step.words)
    wrong = find_wrong_step(steps, "cat: illegal option -- A", has_failed=True)
    assert wrong is None or "cat" in line


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("sed -i 's/a/b/' a.py b.py", ["a.py", "b.py"]),
        ("cd web && sed -i '' -e 's/a/b/' -e s/c/d/ 'my app.ts'", ["web/my app.ts"]),
        ("sed -E -i.bak s/a/b/ a.py; perl -pi -e 's/a/b/' b.pl", ["a.py", "b.pl"]),
        ("cat > notes.md <<'END'\nsed -i s/a/b/ a.py\nEND\necho dist >> .gitignore", ["notes.md", ".gitignore"]),
        ("git mv a.py b.py && git rm -r old && git rm --cached c.py", ["a.py", "b.py"]),
        ("sed -n 1,5p a.py; sed -i s/a/b/ *.py $FILE; make > out.txt; echo a >&2; cat a 2> b; echo a > /dev/null", []),
    ],
)
def test_the_files_that_a_line_changes_are_those_that_it_names_plainly(line, files):
    assert files_changed_by(steps_of(line)) == files
