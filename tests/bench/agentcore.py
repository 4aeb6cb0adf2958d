"""Measure the CPU time of AgentCore's batches of 100 records, through boto3.

Run it with: uv run python tests/bench/agentcore.py. The client and memd share this process, so the times are those of
both, with whatever background work a batch sets off before it is answered.
"""

import socket
import tempfile
import time
from pathlib import Path
from statistics import median

from memd.system.paths import Paths
from tests.plugins.agentcore.shop import NOW, Shop, point_clients_at
from tests.support.homes import Home, isolate
from tests.support.in_process import InProcess

RECORDS = 100
ROUNDS = 3


def timed_batch(shop, verb, records):
    """Return the CPU seconds of one batch, and the ids of its records."""
    shop.memd.settle()
    start = time.process_time()
    result = getattr(shop.data, f"batch_{verb}_memory_records")(memoryId=shop.id, records=records)
    seconds = time.process_time() - start
    assert len(result["successfulRecords"]) == RECORDS, result["failedRecords"]
    return seconds, [record["memoryRecordId"] for record in result["successfulRecords"]]


def one_round(shop, actors):
    """Return the CPU seconds that creating, updating and deleting take."""
    new = [
        {
            "requestIdentifier": f"r{number}",
            "namespaces": [f"/facts/customer{number % actors}/"],
            "content": {"text": f"Order {number} goes to the side door of the warehouse."},
            "timestamp": NOW,
        }
        for number in range(RECORDS)
    ]
    creating, ids = timed_batch(shop, "create", new)
    edits = [{"memoryRecordId": id, "content": {"text": f"Parcel {id[5:9]} is late."}, "timestamp": NOW} for id in ids]
    updating, _ = timed_batch(shop, "update", edits)
    deleting, _ = timed_batch(shop, "delete", [{"memoryRecordId": id} for id in ids])
    return creating, updating, deleting


def main():
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        memd = InProcess(home)
        link = socket.create_server(("127.0.0.1", 0))
        server = memd.core.http.serve(link)
        try:
            point_clients_at(memd, f"http://127.0.0.1:{link.getsockname()[1]}")
            for actors in (1, 10, 100):
                shop = Shop(memd, f"shop{actors}")
                rounds = [one_round(shop, actors) for _ in range(ROUNDS)]
                creating, updating, deleting = (median(seconds) for seconds in zip(*rounds, strict=True))
                print(f"{actors:3} actors: create {creating:.2f} s, update {updating:.2f} s, delete {deleting:.2f} s")
        finally:
            server.stop()
            memd.stop()


if __name__ == "__main__":
    main()
