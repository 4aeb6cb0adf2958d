"""The records of the tokens that open memd to programs over HTTP."""

from typing import Literal, TypedDict

Permission = Literal["read", "write", "forget", "admin"]


class Token(TypedDict):
    """What a token for HTTP may do. The token itself is not stored."""

    name: str
    created: str
    actors: list[str]
    """A trailing `*` matches every actor's name with that prefix, except the owner's."""
    projects: list[str]
    """Empty for all projects."""
    permissions: list[Permission]
    shared: list[str]
    """The actors that it may only read."""


class NewToken(Token):
    """The result of `tokens.create`, which is the only time that the token is shown."""

    token: str
    http: str | None
    """The HTTP server's URL, or None if it is off."""


class Tokens(TypedDict):
    """The result of `tokens.list` and `tokens.revoke`."""

    tokens: list[Token]
