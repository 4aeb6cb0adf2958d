"""The memories are lent under their lock, and what is in RAM is what is stored."""

import pytest

from memd.errors import Unavailable
from memd.memories import editing
from memd.memories.repository import MemoryRepository
from memd.store import memory_rows
from memd.store.database import Database


@pytest.fixture
def repository(tmp_path):
    db = Database(tmp_path / "memd.duckdb")
    yield MemoryRepository(db)
    db.close()


def write(transaction, text):
    editing.write(transaction, text, kind=None, actor="owner", project=None)


def texts(repository):
    with repository.reading() as memories:
        return [memory.current.text for memory in memories.by_id.values()]


def test_a_transaction_is_stored(repository):
    with repository.transaction() as transaction:
        write(transaction, "Deploys go out on Tuesdays.")
    repository.reload()
    assert texts(repository) == ["Deploys go out on Tuesdays."]


def test_a_failed_transaction_leaves_nothing(repository):
    with pytest.raises(ZeroDivisionError), repository.transaction() as transaction:
        write(transaction, "Deploys go out on Tuesdays.")
        raise ZeroDivisionError
    assert texts(repository) == []


def test_a_failed_transaction_is_not_counted(repository):
    with pytest.raises(ZeroDivisionError), repository.transaction() as transaction:
        write(transaction, "Deploys go out on Tuesdays.")
        raise ZeroDivisionError
    assert repository.count() == 0


def test_a_failed_transaction_is_never_shown_although_the_store_cannot_be_read(repository, monkeypatch):
    def fail(*_):
        raise Unavailable("The disk is away.")

    with monkeypatch.context() as patch:
        patch.setattr(memory_rows, "load", fail)
        patch.setattr(memory_rows, "save", fail)
        with pytest.raises(Unavailable), repository.transaction() as transaction:
            write(transaction, "Deploys go out on Tuesdays.")
        with pytest.raises(Unavailable):
            texts(repository)
    assert texts(repository) == []


def test_a_transaction_inside_another_is_refused(repository):
    with repository.transaction(), pytest.raises(RuntimeError, match="inside a loan"), repository.transaction():
        pass


@pytest.mark.parametrize("loan", ["transaction", "frozen"])
def test_taking_the_locks_in_the_wrong_order_is_refused(repository, loan):
    with repository.reading(), pytest.raises(RuntimeError), getattr(repository, loan)():
        pass


def test_a_frozen_loan_sees_a_reload(repository):
    with repository.frozen() as memories:
        repository.reload()
        with repository.transaction() as transaction:
            write(transaction, "Deploys go out on Tuesdays.")
        assert len(memories.by_id) == 1
