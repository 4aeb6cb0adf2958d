"""The store: the DuckDB file from which everything else can be rebuilt. Only this package and `memd.backup` query it.

`migrations` defines the tables, and `schema` says what the code must know of each. Three numbers recur:

- An id is a 64-bit hash that names a session, message or memory on every machine.
- A key is a small number that also names a session or message, but is valid only in this store.
- A seq is a number from one rising counter. A row gets a new seq whenever it changes, so that indexes, peers and
  backups can ask for all that has changed after the last seq that they saw.
"""
