"""Whose a session is, when its transcript lies in the owner's folder and does not say.

A claim is a small file and not a call, since it must hold even if the daemon is down while the session runs.
"""

import os
from hashlib import sha256

_SEALED = "forgotten-"


def folder(data: str) -> str:
    return os.path.join(data, "claims")


def claim(place: str, agent: str, native_id: str, actor: str) -> bool:
    """Return whether the session is now *actor*'s. The first claim stands."""
    if (holder := claimant(place, agent, native_id)) in (None, _sealed(actor)):
        os.makedirs(place, mode=0o700, exist_ok=True)
        _write(_path(place, agent, native_id), actor, replace=holder is not None)
        holder = claimant(place, agent, native_id)
    return holder == actor


def claimant(place: str, agent: str, native_id: str) -> str | None:
    """For an actor who has been forgotten, this is a hash that `is_sealed` knows."""
    return _read(_path(place, agent, native_id))


def is_open_to(place: str, agent: str, native_id: str, actor: str) -> bool:
    return claimant(place, agent, native_id) in (None, actor, _sealed(actor))


def seal(place: str, actor: str) -> None:
    """Take an actor's name out of their claims. The claims stay, or the transcripts would be read as the owner's."""
    for name in os.listdir(place) if os.path.isdir(place) else ():
        if _read(path := os.path.join(place, name)) == actor:
            _write(path, _sealed(actor), replace=True)


def is_sealed(holder: str) -> bool:
    return holder.startswith(_SEALED) and len(holder) == len(_sealed(""))


def _sealed(actor: str) -> str:
    return _SEALED + sha256(actor.encode(errors="replace")).hexdigest()[:32]


def _read(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read() or None
    except FileNotFoundError:
        return None


def _write(path: str, holder: str, *, replace: bool) -> None:
    with open(draft := f"{path}.{os.getpid()}.{os.urandom(4).hex()}", "w", encoding="utf-8") as file:
        file.write(holder)
    try:
        (os.replace if replace else os.link)(draft, path)
    except OSError:  # Another claim came first, a crash left an empty one, or the file system has no links.
        if not _read(path):
            os.replace(draft, path)
    if os.path.exists(draft):
        os.unlink(draft)


def _path(place: str, agent: str, native_id: str) -> str:
    return os.path.join(place, sha256(f"{agent}\n{native_id}".encode(errors="replace")).hexdigest()[:32])
