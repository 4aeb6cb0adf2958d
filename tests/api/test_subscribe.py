"""The notifications that a subscriber to the socket gets."""

import json
import socket

import pytest

from memd.errors import Unavailable
from memd.system.paths import Paths


def test_a_subscriber_hears_of_each_kind_of_change_and_of_the_daemons_end(daemon):
    daemon.settle()
    changes = daemon.client.subscribe()
    memory = daemon.call("memories.add", text="Alpha holds.")
    assert next(changes) == {"sessions": [], "memories": [memory["id"]], "everything": False}
    for text in ("streaming", "streaming on"):
        turn = {"role": "assistant", "text": text, "native_id": "1"}
        session = daemon.call("turns.save", session="chat", messages=[turn])["session"]
        assert next(changes)["sessions"] == [session["id"]]
    daemon.call("forget", memory=memory["id"])
    assert any(change["everything"] for change in changes)
    daemon.stop()
    with pytest.raises(Unavailable):
        list(changes)


def test_a_subscriber_that_never_reads_holds_up_nobody_and_can_still_call(daemon):
    daemon.settle()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(Paths().socket)
        link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "subscribe"}\n' * 2)
        received = map(json.loads, link.makefile("rb"))
        assert next(received)["result"] == {}
        daemon.call("import", rows=[{"type": "note", "values": [{"text": f"note {n}"}]} for n in range(300)])
        assert any(message.get("params", {}).get("everything") for message in received)
        link.sendall(b'{"jsonrpc": "2.0", "id": 2, "method": "status"}\n')
        status = next(message for message in received if message.get("id"))
        assert status["result"]["memories"] == 300
