"""The handlers of tokens."""

import secrets

from memd import protocol as p
from memd.daemon.wiring import Core
from memd.errors import Conflict, Invalid, NotFound, suggest
from memd.protocol import OWNER
from memd.protocol.grants import Grant
from memd.recall import scope
from memd.store import tokens
from memd.system import times

_MOST_NAMES = 100
_USUAL: list[p.Permission] = ["read", "write"]


def create(core: Core, params: p.CreateTokenParams) -> p.NewToken:
    actors, projects = _names("actors", params.get("actors", [OWNER])), _names("projects", params.get("projects", []))
    permissions = params.get("permissions", _USUAL)
    if not actors or not permissions:
        raise Invalid("A token needs at least one actor and one permission.")
    if odd := next((each for each in actors if "*" in each[:-1]), None):
        raise Invalid(f"A * can only end an actor's name, as in 'customer-*', so {odd!r} would match no one.")
    known = core.repository.projects()
    projects = [scope.known_project(core.db, core.paths.home, name, known, above=False) for name in projects]
    grant = Grant(tuple(actors), tuple(projects), tuple(dict.fromkeys(permissions)))
    token, stored = f"memd_{secrets.token_hex(24)}", tokens.Stored(params["name"], times.now(), grant)
    with core.db.write_lock():
        if any(each.name == stored.name for each in tokens.find(core.db)):
            raise Conflict(f"There is a token named {stored.name!r} already. Choose another name, or revoke that one.")
        tokens.add(core.db, token, stored)
    core.sync_http()
    return p.NewToken(**_view(stored), token=token, http=core.http)


def list_tokens(core: Core, _: object = None) -> p.Tokens:
    return p.Tokens(tokens=[_view(each) for each in tokens.find(core.db)])


def revoke(core: Core, params: p.NameParams) -> p.Tokens:
    """The token itself will do for its name, since that is what is at hand when one has leaked."""
    name, names = params["name"], [each.name for each in tokens.find(core.db)]
    name = next((each.name for each in tokens.find(core.db, name)), name)
    if name not in names:
        raise NotFound(f"There is no such token. {suggest(name, names)}")
    tokens.remove(core.db, name)
    core.backups.copy_now()  # A recovery must not bring the token back.
    return list_tokens(core)


def _names(what: str, names: list[str]) -> list[str]:
    if len(names) > _MOST_NAMES or not all(0 < len(each) <= p.MAX_NAME_CHARS and each.isprintable() for each in names):
        raise Invalid(f"{what} holds up to {_MOST_NAMES} names, none of them empty or with a control character.")
    return list(dict.fromkeys(names))


def _view(stored: tokens.Stored) -> p.Token:
    grant = stored.grant
    return p.Token(
        name=stored.name,
        created=times.iso(stored.created),
        actors=list(grant.actors),
        projects=list(grant.projects),
        permissions=list(grant.permissions),
    )
