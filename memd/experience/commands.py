"""Recognise the steps of a command line that build, test, check or run a project.

A *runner* is a program that runs a project's own scripts or targets, as `npm` and `make` do. A *family* is the words
that a command's variants share: `go test` for `go test ./...` and `go test ./api -run Login`.
"""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from memd.experience.shell import program_name
from memd.protocol import Purpose


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


UTILITIES = _words(
    """[ [[ ag awk base64 basename bat cat chmod chown cp curl cut date df diff dirname du echo egrep exit export fd
    file find for grep gzip head jq kill less ln ls lsof mkdir mktemp mv nl od open pgrep ping pkill printf ps pwd read
    readlink realpath rg rm rmdir rsync scp sed set sleep sort source sqlite3 ssh stat tail tar tee test touch tr tree
    true type uniq unzip wc wget which xxd yq zip"""
)
"""General programs, which have no subcommands and tell nothing of how a project is worked on."""
_ABOUT_OTHER_THINGS = UTILITIES | _words("git gh glab jj hg svn brew apt apt-get man memd tmux aws gcloud az kubectl")
RUNNERS = _words(
    """npm pnpm yarn bun deno make gmake just mise task rake gradle gradlew mvn mvnw tox nox hatch pdm poe invoke turbo
    nx composer mix sbt lein"""
)
LAUNCHERS = _words("npx bunx pnpx uv uvx poetry pipenv pixi bundle python python3 py node bash sh ruby php")
"""Programs that start another, which then tells what the command is for."""
_LINKS = _words("run run-script exec x dlx task workspace")
OPTIONS_WITH_VALUE = _words(
    "--filter -F -C -c --prefix --cwd --dir --directory --workspace --project --with --extra -f"
)
_PACKAGE_OPTIONS = _words("--filter -F --workspace")
"""These pick one package of several, whose commands are a family of their own."""
_PACKAGE_CHORES = _words(
    """add remove uninstall update upgrade view info show list ls why outdated init link unlink config version pm pack
    whoami login help search store cache get set pip tasks trust use which exec x dlx root bin"""
)
"""What a runner does by itself, without any script of the project's."""
_PURPOSE_WORDS: dict[Purpose, frozenset[str]] = {
    "release": _words("publish release deploy"),
    "test": _words(
        """test tests pytest unittest jest vitest mocha rspec phpunit pest ctest nextest gotestsum e2e spec specs
        coverage bats tox nox"""
    ),
    "lint": _words(
        """lint linter check checks vet clippy eslint biome ruff flake8 pylint rubocop shellcheck staticcheck swiftlint
        phpstan oxlint stylelint markdownlint analyze validate verify typecheck types tsc mypy pyright precommit"""
    ),
    "format": _words("fmt format prettier gofmt gofumpt black isort rustfmt swiftformat"),
    "build": _words("build rebuild compile assemble xcodebuild cmake ninja generate codegen"),
    "install": _words("install sync"),
    "run": _words("dev start serve runserver up migrate"),
}
_PURPOSE_BY_WORD = {word: purpose for purpose, words in _PURPOSE_WORDS.items() for word in words}
_TASK_NAME = re.compile(r"[\w:./@-]{1,60}")
_NAME_PART = re.compile(r"[a-z\d]+")
_ONLY_ASKS = _words("--help -h --version -V --list --dry-run")
_MAX_FAMILY_WORDS = 4
_CHECKERS_WITH_SUBCOMMANDS = _words("ruff biome golangci-lint")


class Kind(NamedTuple):
    """What a command is for, and its family."""

    purpose: Purpose
    family: str


def classify(words: list[str]) -> Kind | None:
    """Return what a step with these words does for the project, or None if it is no command of that sort."""
    program = program_name(words[0])
    if program in _ABOUT_OTHER_THINGS or not _ONLY_ASKS.isdisjoint(words):
        return None
    names = _leading_names(words if program in RUNNERS | LAUNCHERS else _before_options(words))
    if program in RUNNERS:
        kind = _classify_task(names)
        packages = [value for option, value in pairwise(words) if option in _PACKAGE_OPTIONS]
        return kind and Kind(kind.purpose, " ".join([*packages, kind.family]))
    for count, name in enumerate(names, 1):
        is_source_file = count > 1 and "." in name and program not in LAUNCHERS
        purpose = None if is_source_file else purpose_of(program_name(name))
        if name == "add" or (purpose == "install" and _has_operands(words, names[:count])):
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


def purpose_of(name: str) -> Purpose | None:
    """Return what a program, script or target is for, as far as a name such as "test:e2e" tells."""
    for part in _NAME_PART.findall(name.lower().replace("pre-commit", "precommit").replace("type-check", "typecheck")):
        if part in _PURPOSE_BY_WORD:
            return _PURPOSE_BY_WORD[part]
    return None


def _classify_task(names: list[str]) -> Kind | None:
    """Classify the command of a runner by the script or target that it names."""
    tasks = [name for name in names[1:] if name not in _LINKS]
    if not tasks:
        purpose = purpose_of(names[0]) or ("build" if names[0].endswith("make") else None)
        return Kind(purpose, names[0]) if purpose and len(names) == 1 else None
    task = tasks[0]
    if task == "clean" and len(tasks) > 1:  # As in `mvn clean verify`.
        task = tasks[1]
    purpose = purpose_of(program_name(task))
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
        if is_value or (word.startswith("-") and word != "--"):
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
    return any(word not in family and not word.startswith("-") for word in words)
