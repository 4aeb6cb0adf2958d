"""`memd why`: print the requests behind a file, one of its lines, or a commit."""

from __future__ import annotations

import os
import re
from argparse import Namespace

from memd.cli.empty_results import explain_empty_result
from memd.cli.options import given_params, resolve_file
from memd.cli.output import print_json, remark
from memd.cli.work_output import print_episode
from memd.cli.work_scope import place_of, scope_of
from memd.client import Client
from memd.system.git import run_git
from memd.text import work_facts

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any

_HASH = re.compile(r"[0-9a-fA-F]{7,64}")
_FROM_HEAD = re.compile(r"HEAD(?:[~^][0-9]{0,4}){0,9}")  # HEAD, HEAD~2
_WITH_LINE = re.compile(r"(?P<file>.+?)(?::|#L)(?P<line>[0-9]{1,9})(?:[:-]L?[0-9]{1,9})?:?")  # main.go:12, main.go:12:5


def run(options: Namespace) -> None:
    """Print the episodes that edited the file or made the commit, the latest first."""
    if not options.target.strip():
        options.parser.error("name a file or a commit")
    client = Client()
    scope = scope_of(client, options)
    target = _parse_target(options.target, is_project_named=bool(options.project))
    # A hash or a whole path says by itself where it belongs.
    if not options.project and ("commit" in target or os.path.isabs(target["file"])):
        scope.pop("project", None)
    page = client.call("episodes", **scope, **target, **given_params(options, "since", "until", "limit", "cursor"))
    if options.json:
        print_json(page)
        return
    if not page["episodes"]:
        deed = f"made commit {options.target}" if "commit" in target else f"edited {target['file']}"
        filters = given_params(options, "project", "actor", "since", "until")
        where = "" if options.project else f" {place_of(scope)}"
        explain_empty_result(client, f"No recorded work {deed}{where}", filters)
        remark("To find where it was only mentioned or read: memd search")
        return
    if "line" in page:
        print(work_facts.line_note(page["line"]), end="\n\n")
    for number, episode in enumerate(page["episodes"]):
        if number:
            print()
        print_episode(episode, work_facts.episode_facts(episode))
    if page["next"]:
        remark("There is earlier work: raise --limit.")


def _parse_target(typed: str, *, is_project_named: bool) -> dict[str, Any]:
    """Return the parameters for a commit, or a file and its line. A file that is there wins over the other readings."""
    target: dict[str, Any] = {"file": typed}
    if not os.path.lexists(typed):
        if _HASH.fullmatch(typed):
            return {"commit": typed}
        if _FROM_HEAD.fullmatch(typed) and (hashes := run_git(".", "rev-parse", "--verify", typed)):
            return {"commit": hashes[0]}
        if parts := _WITH_LINE.fullmatch(typed):
            target = {"file": parts["file"], "line": int(parts["line"])}
    return target | {"file": resolve_file(target["file"], is_project_named=is_project_named)}
