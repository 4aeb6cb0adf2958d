import pytest


@pytest.fixture
def store(home):
    """The path of the store's file."""
    return home.data / "memd.duckdb"
