"""Record which actor (the person talking to an agent) a session belongs to, when its transcript does not say.

A transcript in the folder of the owner (the machine's user) is read as the owner's unless another actor has claimed its
session. A claim is a small file that holds the actor's name. It is not a call to the daemon, since it must hold even if
the daemon is down while the session runs. When the actor is forgotten (their data is erased), the claim is sealed: a
hash takes the place of the name.

A session is named by its *agent* (the AI tool) and by its *native_id*, which is that agent's own id for it.
"""

import os
from hashlib import sha256

from memd.system.paths import CLAIMS_FOLDER

_SEALED_PREFIX = "forgotten-"
_HASH_DIGITS = 32
_ID_DIGITS = 16  # The first hex digits of a claim's file name, which make a 64-bit number.
_HEX_DIGITS = frozenset("0123456789abcdef")


def folder(data_folder: str) -> str:
    """Return the folder of claims inside memd's data folder."""
    return os.path.join(data_folder, CLAIMS_FOLDER)


def claim(claims_folder: str, agent: str, native_id: str, actor: str) -> bool:
    """Claim a session for *actor*, and return whether it is now theirs. The first claim stands.

    An actor who was forgotten can take their own sealed claim back.
    """
    holder = claimant(claims_folder, agent, native_id)
    if holder in (None, _sealed_name(actor)):
        os.makedirs(claims_folder, mode=0o700, exist_ok=True)
        _write(_path(claims_folder, agent, native_id), actor, replace=holder is not None)
        holder = claimant(claims_folder, agent, native_id)
    return holder == actor


def claimant(claims_folder: str, agent: str, native_id: str) -> str | None:
    """Return the actor who claimed a session, or None. For a forgotten actor this is a hash: see `is_sealed`."""
    return _read(_path(claims_folder, agent, native_id))


def set_project(claims_folder: str, agent: str, native_id: str, project: str | None) -> None:
    """File a claimed session under a project, or under none, in place of its folder's. The first choice stands."""
    path = _project_path(claims_folder, agent, native_id)
    if not os.path.exists(path):
        os.makedirs(claims_folder, mode=0o700, exist_ok=True)
        _write(path, f"{project or ''}\n", replace=False)


def project(claims_folder: str, agent: str, native_id: str) -> str | None:
    """Return what `set_project` was given for a session, with "" for no project, or None if it was not called."""
    found = _read(_project_path(claims_folder, agent, native_id))
    return found and found.removesuffix("\n")


def is_open_to(claims_folder: str, agent: str, native_id: str, actor: str) -> bool:
    """Return whether a session is *actor*'s or unclaimed."""
    return claimant(claims_folder, agent, native_id) in (None, actor, _sealed_name(actor))


def id_of(agent: str, native_id: str) -> int:
    """Return a number that identifies a session's claim without naming the session."""
    return int(os.path.basename(_path("", agent, native_id))[:_ID_DIGITS], 16)


def list_unsealed(claims_folder: str) -> list[tuple[str, int, str]]:
    """Return the path, the id and the actor of each claim that still holds an actor's name."""
    if not os.path.isdir(claims_folder):
        return []
    found = []
    for name in os.listdir(claims_folder):
        id_digits = name[:_ID_DIGITS]
        if not _HEX_DIGITS.issuperset(id_digits):
            continue  # Not a claim, such as .DS_Store.
        path = os.path.join(claims_folder, name)
        actor = _read(path)
        if actor and not is_sealed(actor):
            found.append((path, int(id_digits, 16), actor))
    return found


def seal(path: str, actor: str) -> None:
    """Take an actor's name out of a claim. The claim stays, or its transcript would be read as the owner's."""
    _write(path, _sealed_name(actor), replace=True)


def is_sealed(holder: str) -> bool:
    """Return whether what a claim holds is the hash of a forgotten actor, and not a name."""
    return holder.startswith(_SEALED_PREFIX) and len(holder) == len(_SEALED_PREFIX) + _HASH_DIGITS


def _sealed_name(actor: str) -> str:
    return _SEALED_PREFIX + _hash(actor)


def _read(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read() or None
    except FileNotFoundError:
        return None


def _write(path: str, holder: str, *, replace: bool) -> None:
    """Write a claim in one step. Without *replace*, a claim that is already there wins."""
    draft = f"{path}.{os.getpid()}.{os.urandom(4).hex()}"
    with open(draft, "w", encoding="utf-8") as file:
        file.write(holder)
    try:
        if replace:
            os.replace(draft, path)
        else:
            os.link(draft, path)  # Unlike a rename, this fails if the file exists.
    except OSError:  # Another claim came first, a crash left an empty one, or the file system has no links.
        if not _read(path):
            os.replace(draft, path)
    if os.path.exists(draft):
        os.unlink(draft)


def _path(claims_folder: str, agent: str, native_id: str) -> str:
    return os.path.join(claims_folder, _hash(f"{agent}\n{native_id}"))


def _project_path(claims_folder: str, agent: str, native_id: str) -> str:
    return os.path.join(claims_folder, f"project-{_path('', agent, native_id)}")


def _hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:_HASH_DIGITS]
