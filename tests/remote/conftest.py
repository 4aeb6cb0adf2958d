"""A memd in one home, and a runner in another. They share only a loopback port."""

import os
import socket
import threading
from contextlib import suppress

import pytest

from memd.sdk import remote


@pytest.fixture(autouse=True)
def _new_process():
    """Leave no warning or queued write to the next test, which may get the same port."""
    yield
    remote._health_by_daemon.clear()


@pytest.fixture
def move_to(home, memd, web, monkeypatch):
    """Returns a function that makes this process a new runner, with a token for the customers, and returns its home."""
    token = memd.token("customer-*")

    def move(name, folder="shop"):
        runner = home.another(name)
        (runner / folder).mkdir()
        monkeypatch.chdir(runner / folder)
        os.environ.update(runner.env, MEMD_URL=web, MEMD_TOKEN=token)
        return runner

    return move


@pytest.fixture
def runner(move_to):
    """The home of a runner, which this process is on."""
    return move_to("runner")


class Link:
    """Passes connections on to a URL. It loses the next `replies_to_lose` replies, and takes none while `is_down`."""

    def __init__(self, url):
        self.replies_to_lose = 0
        self.is_down = False
        self._target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self.listening = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listening.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listening.accept()
                server = socket.create_connection(self._target)
                threading.Thread(target=self._pass_on, args=(client, server, False), daemon=True).start()
                threading.Thread(target=self._pass_on, args=(server, client, True), daemon=True).start()

    def _pass_on(self, source, target, is_reply):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and not self.is_down:
                if is_reply and self.replies_to_lose:
                    self.replies_to_lose -= 1
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)
            source.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(web):
    """A link to the memd that can fail."""
    made = Link(web)
    yield made
    with suppress(OSError):
        made.listening.shutdown(socket.SHUT_RDWR)
    made.listening.close()
