"""The commands that open memd to programs over HTTP."""

import os
from argparse import Namespace
from pathlib import Path
from typing import get_args

from memd.cli.options import project
from memd.cli.output import place, print_json, remark, table, when
from memd.client import Client
from memd.errors import Invalid, Unavailable, suggest
from memd.protocol import Permission


def switch(options: Namespace) -> None:
    from memd.connect.settings import SettingsFile

    client, on = Client(), options.state == "on"
    if not 0 <= (options.port or 0) <= 65535:
        raise Invalid("--port is a number up to 65535.")
    settings = SettingsFile(Path(client.paths.config))
    settings.get(["http"], dict)
    settings.put(["http", "enabled"], on)
    if options.port is not None:
        settings.put(["http", "port"], options.port)
    settings.check_writable()
    settings.save()
    status = client.status()
    if bool(status["http"]) != on:
        causes = [each["reason"] for each in status["problems"] if each["path"] == client.paths.config]
        raise Unavailable(" ".join(causes) or "The daemon has not taken the setting. See: memd status")
    print(f"memd serves {status['http']}. Each program needs a token: memd token create NAME" if on else "HTTP is off.")


def create(options: Namespace) -> None:
    given = options.permission and [each.lower() for each in _split(options.permission)]
    for each in given or ():
        if each not in get_args(Permission):
            raise Invalid(f"There is no permission {each!r}. {suggest(each, list(get_args(Permission)))}")
    made = Client().call(
        "tokens.create",
        name=options.name or f"token-{os.urandom(3).hex()}",
        actors=options.actor and _split(options.actor),
        projects=options.project and [project(each) for each in options.project],
        permissions=given,
    )
    if options.json:
        return print_json(made)
    print(made["token"])
    where = ", ".join(map(place, made["projects"])) or "all projects"
    may, actors = ", ".join(made["permissions"]), ", ".join(made["actors"])
    remark(f"{made['name']} can {may} for {actors} in {where}. It is not shown again.")
    return remark(f"Use it at {made['http']}" if made["http"] else "HTTP is off. To turn it on: memd http on")


def list_tokens(options: Namespace) -> None:
    found = Client().call("tokens.list")
    if options.json:
        return print_json(found)
    if not found["tokens"]:
        return remark("There are no tokens. To make one: memd token create NAME")
    rows = [
        [
            each["name"],
            when(each["created"]),
            ",".join(each["permissions"]),
            ", ".join(each["actors"]),
            ", ".join(map(place, each["projects"])) or "(all)",
        ]
        for each in found["tokens"]
    ]
    head = [(name, "dim") for name in ("NAME", "CREATED", "MAY", "ACTORS", "PROJECTS")]
    return table([head, *([(cell, "") for cell in row] for row in rows)])


def revoke(options: Namespace) -> None:
    left = Client().call("tokens.revoke", name=options.name)
    return print_json(left) if options.json else print("Revoked.")


def _split(given: list[str]) -> list[str]:
    return [each.strip() for words in given for each in words.split(",") if each.strip()]
