"""The handlers of the tokens that open memd to programs over HTTP.

A token's *grant* is its permissions, and the projects and *actors* (people) whose data it may access.
"""

from memd import protocol
from memd.api.http_endpoint import HttpEndpoint
from memd.api.registry import handles
from memd.backup.keeper import Backups
from memd.errors import Invalid
from memd.memories.project_names import ProjectNames
from memd.protocol import MAX_NAME_CHARS, OWNER
from memd.protocol.grants import Grant
from memd.store.tokens import StoredToken, TokenStore
from memd.system import times

_MOST_NAMES = 100
_DEFAULT_PERMISSIONS: list[protocol.Permission] = ["read", "write"]


@handles("tokens.create")
def create(
    params: protocol.CreateTokenParams, tokens: TokenStore, projects: ProjectNames, http: HttpEndpoint
) -> protocol.NewToken:
    """Make a token. This is the only time that it is shown."""
    token, stored = tokens.create(params["name"], _grant(params, projects))
    return protocol.NewToken(**_view(stored), token=token, http=http.current_url())


@handles("tokens.list")
def list_tokens(_: protocol.NoParams, tokens: TokenStore) -> protocol.Tokens:
    """Return the tokens' names, and what each may do."""
    return protocol.Tokens(tokens=[_view(stored) for stored in tokens.listing()])


@handles("tokens.revoke")
def revoke(params: protocol.NameParams, tokens: TokenStore, backups: Backups) -> protocol.Tokens:
    """End a token's access at once, and return the tokens that are left."""
    tokens.revoke(params["name"])
    backups.copy_now()  # A recovery must not bring the token back.
    return list_tokens({}, tokens)


def _grant(params: protocol.CreateTokenParams, projects: ProjectNames) -> Grant:
    actors = _distinct_names("actors", params.get("actors", [OWNER]))
    project_names = _distinct_names("projects", params.get("projects", []))
    permissions = params.get("permissions", _DEFAULT_PERMISSIONS)
    if not actors or not permissions:
        raise Invalid("A token needs at least one actor and one permission.")
    for actor in actors:
        if "*" in actor[:-1]:
            raise Invalid(f"A * can only end an actor's name, as in 'customer-*', so {actor!r} would match no one.")
    shared = _distinct_names("shared", params.get("shared", []))
    if any("*" in actor or actor in actors for actor in shared):
        raise Invalid("A shared actor is named in full, and is not one of the token's own actors.")
    return Grant(
        actors=tuple(actors),
        projects=tuple(projects.find(name, above=False) for name in project_names),
        permissions=tuple(dict.fromkeys(permissions)),
        shared=tuple(shared),
    )


def _distinct_names(parameter: str, names: list[str]) -> list[str]:
    are_valid = all(0 < len(name) <= MAX_NAME_CHARS and name.isprintable() for name in names)
    if len(names) > _MOST_NAMES or not are_valid:
        raise Invalid(f"{parameter} holds up to {_MOST_NAMES} names, none of them empty or with a control character.")
    return list(dict.fromkeys(names))


def _view(stored: StoredToken) -> protocol.Token:
    return protocol.Token(
        name=stored.name,
        created=times.iso(stored.created),
        actors=list(stored.grant.actors),
        projects=list(stored.grant.projects),
        permissions=list(stored.grant.permissions),
        shared=list(stored.grant.shared),
    )
