"""Find the folder that a session ran in, when its agent records only the SHA-256 of the folder's path."""

import os
from collections.abc import Iterable
from hashlib import sha256

from memd.system.projects import folders_in_home


class HashedFolders:
    """The folders that memd has come across, by the hash of their path. *home* is the user's home folder."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._by_hash: dict[str, str] = {}
        self._searched: set[str] = set()

    def get(self, folder_hash: str) -> str | None:
        """Return the folder with this hash, if it is known."""
        return self._by_hash.get(folder_hash)

    def add(self, folders: Iterable[str]) -> set[str]:
        """Remember folders, and return the hashes of those that were not known."""
        by_hash = {_hash(folder): folder for folder in folders}
        new_hashes = by_hash.keys() - self._by_hash.keys()
        self._by_hash |= by_hash
        return new_hashes

    def search_home(self, hashes: set[str]) -> set[str]:
        """Return the folders in the user's home that have one of these hashes, and are not known yet.

        The search is slow, so each hash is searched for only once.
        """
        wanted = hashes - self._searched - self._by_hash.keys()
        if not wanted:
            return set()
        self._searched |= wanted
        return {folder for folder in folders_in_home(self._home) if _hash(folder) in wanted}


def _hash(folder: str) -> str:
    return sha256(os.fsencode(folder)).hexdigest()
