"""Read a repository's own record of its commits.

A repository's settings can name programs for git to run, and a partial clone fetches what it lacks. Neither may.
"""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from memd.system import times

_TIMEOUT_SECONDS = 10
_MAX_COMMITS = 3000
_MAX_DIFF_BYTES = 32 * 2**20
_SAFE_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false", "protocol.allow=never", "core.quotePath=false")
_PLAIN_DIFF = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_COMMIT_START = "\x1e"


class LoggedCommit(NamedTuple):
    """A commit as the repository has it."""

    sha: str
    time: int
    """When it was first written, which a rebase keeps."""
    subject: str
    files: list[str]


class Repository:
    """The git repository whose main checkout is *folder*. Whatever git cannot answer is taken to be empty."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self._folder = folder
        self._env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
        self._env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}

    def stamp(self) -> tuple[int, ...]:
        """Return what changes with each commit in any of its checkouts, or nothing if the repository is not there."""
        git_folder = Path(self._folder, ".git")
        try:
            logs = [git_folder, *git_folder.glob("logs/HEAD"), *git_folder.glob("worktrees/*/logs/HEAD")]
            return tuple(path.stat().st_mtime_ns for path in logs)
        except (OSError, ValueError):
            return ()

    def own_commits(self) -> list[LoggedCommit]:
        """Return the latest commits by the person whom git is set up for, on any branch, the earliest first."""
        email = self.run("config", "user.email").strip()
        author = ["--fixed-strings", "--regexp-ignore-case", f"--author=<{email}>"] if email else []
        log = self.run(
            *("log", "HEAD", "--branches", "--remotes", "--no-merges", f"--max-count={_MAX_COMMITS}", *author),
            *("--name-only", *_PLAIN_DIFF, f"--format={_COMMIT_START}%H %at %s"),
        )
        commits = []
        for entry in log.split(_COMMIT_START)[1:]:
            heading, *files = entry.split("\n")
            sha, _, rest = heading.partition(" ")
            seconds, _, subject = rest.partition(" ")
            if seconds.isdecimal():
                commits.append(LoggedCommit(sha, int(seconds) * times.SECOND, subject, list(filter(None, files))))
        commits.reverse()
        return sorted(commits, key=lambda commit: commit.time)

    def changed_lines(self, shas: Collection[str]) -> dict[tuple[str, str], list[str]]:
        """Return, by hash and path, the lines that some commits added or removed."""
        lines: dict[tuple[str, str], list[str]] = {}
        options = ("--unified=0", "--src-prefix=a/", "--dst-prefix=b/", f"--format={_COMMIT_START}%H")
        sha = path = ""
        for line in self.run("show", *_PLAIN_DIFF, *options, *shas, "--").split("\n"):
            if line.startswith(_COMMIT_START):
                sha = line[1:]
            elif line.startswith(("--- a/", "+++ b/")):
                path = line[len("--- a/") :].rstrip("\t")
            elif line.startswith(("+", "-")) and not line.endswith(" /dev/null"):
                lines.setdefault((sha, path), []).append(line[1:])
        return lines

    def run(self, *arguments: str) -> str:
        """Return what a git command prints, or nothing if it fails."""
        settings = [word for setting in _SAFE_SETTINGS for word in ("-c", setting)]
        try:
            result = subprocess.run(
                ["git", "--no-pager", *settings, *arguments],
                cwd=self._folder,
                env=self._env | {"GIT_CEILING_DIRECTORIES": os.path.dirname(self._folder)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError):
            return ""
        return result.stdout[:_MAX_DIFF_BYTES].decode(errors="replace")
