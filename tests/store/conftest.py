from contextlib import closing

import pytest

from memd.store.database import Database


@pytest.fixture
def db(home):
    """An empty store, whose path needs quoting in SQL."""
    with closing(Database(home.tmp / "it's a store.duckdb")) as store:
        yield store
