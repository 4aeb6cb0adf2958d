"""The records of peers, the other machines that memd syncs with."""

from typing import TypedDict


class Peer(TypedDict):
    """A paired machine."""

    id: str
    name: str
    connected: bool
    reached: str | None
    """When it was last reached."""
    to_send: int
    """How many changes it has yet to get."""
    to_receive: int
    address: str | None
    """The address that the user gave for it, if any."""
    problem: str | None


class Invitation(TypedDict):
    """The text with which one other machine can pair, and until when."""

    invite: str
    expires: str


class Machine(TypedDict):
    """This machine, as its peers know it."""

    id: str
    name: str
    port: int | None
    """None if it is not listening."""


class Peers(TypedDict):
    """The paired machines, and this one."""

    peers: list[Peer]
    machine: Machine | None
    """None before the first pairing."""
