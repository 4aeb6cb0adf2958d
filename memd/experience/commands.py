"""Recognise the steps of a command line that build, test, check or run a project.

A *step* is one program with its arguments: `cd web && npm test` has two.
A *runner* is a program that runs a project's own scripts or targets, as `npm` and `make` do. A *family* is the words
that a command's variants share: `go test` for `go test ./...` and `go test ./api -run Login`.
"""

import re
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from memd.experience import risks
from memd.experience.shell import name_parts, program_name, word_set
from memd.protocol import Purpose

UTILITIES = word_set(
    """[ [[ ag awk base64 basename bat cat chmod chown cp curl cut date df diff dirname du echo egrep exit export fd
    file find for grep gzip head jq kill less ln ls lsof mkdir mktemp mv nl od open pgrep ping pkill printf ps pwd read
    readlink realpath rg rm rmdir rsync scp sed set sleep sort source sqlite3 ssh stat tail tar tee test touch tr tree
    true type uniq unzip wc wget which xxd yq zip"""
)
"""General programs, which have no subcommands and tell nothing of how a project is worked on."""
_ABOUT_OTHER_THINGS = UTILITIES | word_set(
    """git gh glab jj hg svn brew apt apt-get man memd tmux aws gcloud az kubectl psql mysql mongosh redis-cli createdb
    dropdb code vim nvim nano trash unlink killall systemctl launchctl conda"""
)
_DEPLOYERS = word_set("pulumi railway heroku fly flyctl vercel netlify serverless sls cdk sam helm kamal cap skaffold")
"""Programs for which to run or install something is to do so on a server."""
_CONTAINER_TOOLS = word_set("docker podman docker-compose podman-compose")
RUNNERS = word_set(
    """npm pnpm yarn bun deno make gmake just mise task rake gradle gradlew mvn mvnw tox nox hatch pdm poe invoke turbo
    nx composer mix sbt lein"""
)
LAUNCHERS = word_set("npx bunx pnpx uv uvx poetry pipenv pixi bundle python python3 py node bash sh ruby php")
"""Programs that start another, which then tells what the command is for."""
_WITH_SEVERAL_TASKS = word_set("make gmake just task rake gradle gradlew mvn mvnw sbt turbo")
_WORDS_BEFORE_TASK = word_set("run run-script exec x dlx task run-many affected")
"""These stand between a runner and its script or target, as in `npm run test`."""
OPTIONS_WITH_VALUE = word_set(
    "--filter -F -C -c --prefix --cwd --dir --directory --workspace --project --with --extra -f -pl --package --python "
    "--group --env-file workspace"
)
_PACKAGE_OPTIONS = word_set("--filter -F --workspace workspace -pl --package")
"""These pick one package of several, whose commands are a family of their own."""
_PACKAGE_CHORES = word_set(
    """add remove uninstall update upgrade view info show list ls why outdated init link unlink config version pm pack
    whoami login help search store cache get set pip tasks trust use which exec x dlx root bin require"""
)
"""What a runner does by itself, without any script of the project's."""
_PURPOSE_WORDS: dict[Purpose, frozenset[str]] = {
    "release": risks.SHIPPING | {"release"},
    "test": word_set(
        """test tests pytest unittest jest vitest mocha rspec phpunit pest ctest nextest gotestsum e2e spec specs
        coverage bats tox nox"""
    ),
    "lint": word_set(
        """lint linter check checks vet clippy eslint biome ruff flake8 pylint rubocop shellcheck staticcheck swiftlint
        phpstan oxlint stylelint markdownlint analyze validate verify typecheck types tsc mypy pyright precommit
        prepush phpcs psalm ktlint detekt checkstyle tflint hadolint credo"""
    ),
    "format": word_set("fmt format prettier gofmt gofumpt black isort rustfmt swiftformat pint"),
    "build": word_set("build rebuild compile assemble xcodebuild cmake ninja generate codegen package"),
    "install": word_set("install sync"),
    "run": word_set("dev start serve runserver up migrate"),
}
_PURPOSE_BY_WORD = {word: purpose for purpose, words in _PURPOSE_WORDS.items() for word in words}
_TASK_NAME = re.compile(r"[\w:./@-]{1,60}")
_PURPOSE_BY_TASK: dict[tuple[str, str], Purpose] = {
    ("npm", "ci"): "install",
    ("npm", "i"): "install",
    ("pnpm", "i"): "install",
    ("mvn", "install"): "build",
    ("mvn", "verify"): "test",
    ("gradle", "spotlessApply"): "format",
}
"""The tasks whose names do not tell what they are for."""
_RUNS_THE_PROJECT = word_set("run watch server preview storybook")
_ONLY_ASKS = word_set("--help -h --version -V --list --dry-run")
_AGENTS_SCRIPT = re.compile(r"\.[a-z]{1,20}/(?:hooks|skills|plugins)/")  # As in .claude/hooks/check-branch.sh
_MAX_FAMILY_WORDS = 5
_TOOLCHAINS = {
    "javascript": word_set("npm pnpm yarn bun deno npx pnpx bunx node"),
    "python": word_set("pip pip3 uv uvx poetry pipenv pdm hatch python python3 pytest tox nox"),
    "java": word_set("gradle gradlew mvn mvnw"),
    "containers": _CONTAINER_TOOLS,
    **{program: word_set(program) for program in ("cargo", "go", "dotnet", "swift", "mix", "bundle", "git", "gh")},
}
_TOOLCHAIN_BY_PROGRAM = {program: name for name, programs in _TOOLCHAINS.items() for program in programs}
_CHECKERS_WITH_SUBCOMMANDS = word_set("ruff biome golangci-lint")


class Kind(NamedTuple):
    """What a command is for, and its family."""

    purpose: Purpose
    family: str


def classify(words: list[str]) -> Kind | None:
    """Return what a step with these words does for the project, or None if it is no command of that sort."""
    return None if program_name(words[0]) in _ABOUT_OTHER_THINGS else _classify(tuple(words))


@lru_cache(256)  # A session runs the same few commands again and again.
def _classify(step: tuple[str, ...]) -> Kind | None:
    words = list(step)
    program = program_name(words[0])
    if not _ONLY_ASKS.isdisjoint(words) or any(map(_AGENTS_SCRIPT.search, words[:2])):
        return None
    kind = _classify_container(words) if program in _CONTAINER_TOOLS else _classify_by_names(program, words)
    if not kind:
        return None
    is_on_server = kind.purpose in ("run", "install") and not _DEPLOYERS.isdisjoint(kind.family.split())
    if is_on_server or "--push" in words or risks.SHIPPING & risks.risky_parts(_telling_words(words, kind)):
        # The suffix keeps `make build deploy` out of the family of `make build`.
        return Kind("release", kind.family if kind.purpose == "release" else f"{kind.family} to release")
    return kind


def toolchain_of(program: str) -> str | None:
    """Return the language or system that a program serves, or None if it is unknown or, like make, serves any."""
    return _TOOLCHAIN_BY_PROGRAM.get(program_name(program))


def is_safe_to_suggest(words: list[str], variables: list[str], kind: Kind) -> bool:
    """Whether a step is known to do no harm. A script with an unknown name, such as `make golive`, may do anything.

    Args:
        variables: The assignments before the program, such as "CI=1".
    """
    if kind.purpose == "release":
        return False
    if kind.purpose == "install":
        return not risks.risky_parts(variables + words)
    if kind.purpose == "run":
        parts = name_parts(kind.family.split()[-1])
        is_known = any(part in _RUNS_THE_PROJECT or part in _PURPOSE_WORDS["run"] for part in parts)
        return is_known and "migrate" not in parts and not risks.risky_parts(variables + words)
    parts_of_tasks = risks.risky_parts(_telling_words(words, kind)) - {"clean"}
    is_against_server = kind.purpose == "test" and risks.risky_parts(variables) | parts_of_tasks
    return not is_against_server and not parts_of_tasks & risks.DESTROYING


def _telling_words(words: list[str], kind: Kind) -> list[str]:
    """Return the words that say what a step does. The name of a test or a file that it is given does not."""
    for position, word in enumerate(words):  # The runner may be started by another program, as in `bundle exec rake`.
        if program_name(word) in _WITH_SEVERAL_TASKS and (position == 0 or word in kind.family.split()):
            return [task for task in words[position + 1 :] if _is_task(task)]
    if kind.purpose == "run":
        return _leading_names(words)
    return [program_name(word) for word in kind.family.split()]


def _is_task(word: str) -> bool:
    """Whether a runner's argument is neither an option, an assignment, a path nor quoted."""
    return not word.startswith("-") and not any(mark in word for mark in "=/.'\"")


def _classify_container(words: list[str]) -> Kind | None:
    """Classify a command that builds or starts containers, or runs one of the project's commands in one."""
    names = _leading_names(words)
    actions = [name for name in names[1:] if name not in ("compose", "buildx")]
    if not actions:
        return None
    family = " ".join(names[: names.index(actions[0]) + 1])
    if actions[0] in ("build", "up"):
        return Kind("build" if actions[0] == "build" else "run", family)
    if actions[0] in ("run", "exec") and "compose" in family and actions[2:]:
        inner = words[words.index(actions[2], words.index(actions[1]) + 1) :]
        kind = None if inner[0] in _CONTAINER_TOOLS else classify(inner)
        return kind and Kind(kind.purpose, f"{family} {kind.family}")
    return None


def _classify_by_names(program: str, words: list[str]) -> Kind | None:
    if program == "xcodebuild" and "test" in words:  # Its action comes after its options.
        return Kind("test", "xcodebuild test")
    if program == "npm":
        words = ["--workspace" if word == "-w" else word for word in words]
    names = _leading_names(words if program in RUNNERS or program in LAUNCHERS else _before_options(words))
    if program in RUNNERS:
        kind = _classify_task(names)
        packages = [value for option, value in pairwise(words) if option in _PACKAGE_OPTIONS]
        return kind and Kind(kind.purpose, " ".join([*packages, kind.family]))
    for count, name in enumerate(names, 1):
        if name in ("git", "gh"):  # Another program has started it.
            return None
        is_source_file = count > 1 and "." in name and program not in LAUNCHERS
        purpose = None if is_source_file else purpose_of(program_name(name))
        if name in ("add", "uninstall", "remove", "delete") or (
            purpose == "install" and _has_operands(words, names[:count])
        ):
            return None
        if not purpose:
            continue
        if name in _CHECKERS_WITH_SUBCOMMANDS and names[count:] and names[count].isalpha():
            own_purpose = purpose if names[count] in ("run", "ci") else purpose_of(names[count])
            return own_purpose and Kind(own_purpose, " ".join(names[: count + 1]))
        return Kind(purpose, " ".join(names[:count]))
    if len(names) > 1 and names[1] == "run" and program in ("cargo", "go", "dotnet", "swift", "flutter"):
        return Kind("run", " ".join(names[:2]))
    return None


@lru_cache(1024)
def purpose_of(name: str) -> Purpose | None:
    """Return what a program, script or target is for, as far as a name such as "test:e2e" tells."""
    for part in name_parts(name):
        if part in _PURPOSE_BY_WORD:
            return _PURPOSE_BY_WORD[part]
    return None


def _classify_task(names: list[str]) -> Kind | None:
    """Classify the command of a runner by the script or target that it names."""
    tasks = [name for name in names[1:] if name not in _WORDS_BEFORE_TASK]
    if not tasks:
        purpose = purpose_of(names[0]) or ("build" if names[0].endswith("make") else None)
        return Kind(purpose, names[0]) if purpose and len(names) == 1 else None
    task = tasks[0]
    if task == "clean" and len(tasks) > 1:  # As in `mvn clean verify`.
        task = tasks[1]
    runner = program_name(names[0]).removesuffix("w")  # As in the wrappers gradlew and mvnw.
    purpose = _PURPOSE_BY_TASK.get((runner, task)) or purpose_of(program_name(task))
    is_one_off = "/" in task or "." in task or (purpose == "install" and task != tasks[-1])
    if task in _PACKAGE_CHORES or is_one_off:
        return None
    return Kind(purpose or "run", " ".join(names[: names.index(task, 1) + 1]))


def _leading_names(words: list[str]) -> list[str]:
    """Return the program and the next few words that are neither options nor their values, up to any quoted text."""
    names: list[str] = []
    previous = ""
    for word in words:
        is_value = previous in OPTIONS_WITH_VALUE
        previous = word
        if is_value or word == "workspace" or (word.startswith(("-", "+")) and word != "--"):
            continue
        if word == "--" or not _TASK_NAME.fullmatch(word) or len(names) == _MAX_FAMILY_WORDS:
            break
        names.append(word)
    return names or words[:1]


def _before_options(words: list[str]) -> list[str]:
    """Return the words before the first option, since any later one may be an option's value."""
    return list(takewhile(lambda word: not word.startswith("-"), words)) or words


def _has_operands(words: list[str], family: list[str]) -> bool:
    """Whether a command names more than its family, as an install of one package does."""
    named = [word for before, word in pairwise(words) if before not in ("-r", "-e", "--with", "--extra", "--group")]
    return any(word not in family and not word.startswith("-") for word in named)
