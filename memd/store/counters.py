"""The counters from which a transaction numbers its rows."""

from msgspec import Struct


class Counters(Struct):
    """The last seq and keys that were given out. A transaction raises them, and they are saved when it commits."""

    seq: int
    """The last seq. A row gets a new seq whenever it changes, so seqs order all changes to the store."""
    message: int
    """The key of the newest message. A key is the small number by which this store refers to a row."""
    session: int
    """The key of the newest session."""

    def next_seq(self) -> int:
        """Give out a new seq."""
        self.seq += 1
        return self.seq
