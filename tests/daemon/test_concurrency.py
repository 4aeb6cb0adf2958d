"""The daemon's parts, all at work at once."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.writers import Claude


def test_writes_and_searches_during_a_backfill_leave_the_store_and_its_index_equal(memd, home):
    def work(number):
        memory = memd.call("memories.add", text=f"Shard {number} is quiet.", distinct=True)
        memd.edit(memory, text=f"Shard {number} is busy.")
        memd.save(f"common saved {number}", session=str(number))
        memd.hits("common")

    memd.settle()
    for _ in range(10):
        chat = Claude(home)
        chat.write(*(chat.record("user", f"common line {line}") for line in range(50)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    status = memd.settle()
    assert status["messages"] == 508
    assert status["problems"] == []
    assert len(memd.hits("common", limit=1000)) == 508
    assert memd.known() == [f"Shard {number} is busy." for number in range(8)]
