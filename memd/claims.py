"""Whose a session is, when its transcript lies in the owner's folder and does not say.

A claim is a small file and not a call, since it must hold even if the daemon is down while the session runs.
"""

import os
from hashlib import sha256


def folder(data: str) -> str:
    return os.path.join(data, "claims")


def claim(place: str, agent: str, native_id: str, actor: str) -> None:
    if claimant(place, agent, native_id) != actor:
        os.makedirs(place, mode=0o700, exist_ok=True)
        path = _path(place, agent, native_id)
        with open(draft := f"{path}.{os.getpid()}.{os.urandom(4).hex()}", "w", encoding="utf-8") as file:
            file.write(actor)
        os.replace(draft, path)


def claimant(place: str, agent: str, native_id: str) -> str | None:
    try:
        with open(_path(place, agent, native_id), encoding="utf-8") as file:
            return file.read() or None
    except FileNotFoundError:
        return None


def _path(place: str, agent: str, native_id: str) -> str:
    return os.path.join(place, sha256(f"{agent}\n{native_id}".encode(errors="replace")).hexdigest()[:32])
