"""`memd token create`, `list` and `revoke`. A token lets a program use memd over HTTP, within the token's limits.

The limits are its permissions, its *actors* (the people whose data it may access) and its projects.
"""

import os
from argparse import Namespace
from typing import Any, get_args

from memd.cli.output import Cell, print_json, print_table, remark
from memd.client import Client
from memd.display.labels import format_time, shorten_home
from memd.display.projects import resolve_project
from memd.errors import Invalid, suggest
from memd.protocol import Permission


def create(options: Namespace) -> None:
    """Make a token, and print it to stdout. It cannot be shown again."""
    permissions = options.permission and _parse_permissions(options.permission)
    token = Client().call(
        "tokens.create",
        name=options.name or f"token-{os.urandom(3).hex()}",
        actors=options.actor and _split_at_commas(options.actor),
        projects=options.project and [resolve_project(project) for project in options.project],
        permissions=permissions,
        shared=options.shared and _split_at_commas(options.shared),
    )
    if options.json:
        print_json(token)
        return
    print(token["token"])
    allowed = ", ".join(token["permissions"])
    actors = _actors(token)
    projects = ", ".join(map(shorten_home, token["projects"])) or "all projects"
    remark(f"{token['name']} can {allowed} for {actors} in {projects}. It is not shown again.")
    remark(f"Use it at {token['http']}" if token["http"] else "HTTP is off. To turn it on: memd http on")


def list_tokens(options: Namespace) -> None:
    """List the tokens by name, with what each may access."""
    listing = Client().call("tokens.list")
    if options.json:
        print_json(listing)
    elif listing["tokens"]:
        print_table(map(_token_row, listing["tokens"]), ("NAME", "CREATED", "MAY", "ACTORS", "PROJECTS"))
    else:
        remark("There are no tokens. To make one: memd token create NAME")


def revoke(options: Namespace) -> None:
    """End the named token's access."""
    listing = Client().call("tokens.revoke", name=options.name)
    if options.json:
        print_json(listing)
    else:
        print("Revoked.")


def _parse_permissions(arguments: list[str]) -> list[str]:
    known = list(get_args(Permission))
    permissions = [permission.lower() for permission in _split_at_commas(arguments)]
    for permission in permissions:
        if permission not in known:
            raise Invalid(f"There is no permission {permission!r}. {suggest(permission, known)}")
    return permissions


def _split_at_commas(arguments: list[str]) -> list[str]:
    """Return the values of a repeatable option, each use of which may hold several."""
    return [value.strip() for value in ",".join(arguments).split(",") if value.strip()]


def _actors(token: dict[str, Any]) -> str:
    return ", ".join([*token["actors"], *(f"{actor} (read only)" for actor in token["shared"])])


def _token_row(token: dict[str, Any]) -> list[Cell]:
    texts = [
        token["name"],
        format_time(token["created"]),
        ",".join(token["permissions"]),
        _actors(token),
        ", ".join(map(shorten_home, token["projects"])) or "(all)",
    ]
    return [(text, "") for text in texts]
