"""A service plugin that checks nothing itself is still kept within each request's token."""

import socket

import httpx2
import pytest

from memd.web.service import Reply
from tests.web.calls import bearer


class Notes:
    """Answers GET /notes/ACTOR with the texts of that actor's memories."""

    def __init__(self, call):
        self._call = call

    def answer(self, request):
        memories = self._call("memories.list", actor=request.steps[0])["memories"]
        return Reply(200, sorted(memory["text"] for memory in memories))

    def refuse(self, error):
        return Reply(400, error.code)


@pytest.fixture
def get_notes(memd, home, monkeypatch):
    """Install `Notes`, and return a function that asks it for an actor's notes with a token."""
    package = home / "site/notes-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: notes\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[memd.services]\nnotes = {__name__}:Notes\n")
    monkeypatch.syspath_prepend(package.parent)
    for actor, project in [("ann", "shop"), ("ann", "bank"), ("bob", "shop")]:
        memd.call("memories.add", text=f"{actor} in {project}", actor=actor, project=project)
    listening = socket.create_server(("127.0.0.1", 0))
    server = memd.core.http.serve(listening)
    with httpx2.Client(base_url=f"http://127.0.0.1:{listening.getsockname()[1]}") as http:
        yield lambda actor, token: http.get(f"/notes/{actor}", headers=bearer(token)).json()
    server.stop()


def test_a_services_call_reaches_only_the_actors_of_the_present_requests_token(memd, get_notes):
    assert get_notes("bob", memd.token("bob")) == ["bob in shop"]
    assert get_notes("bob", memd.token("ann")) == "denied"


def test_a_services_call_reaches_only_the_tokens_project(memd, get_notes):
    assert get_notes("ann", memd.token("ann", projects=["shop"])) == ["ann in shop"]


def test_a_services_call_has_only_the_tokens_permissions(memd, get_notes):
    assert get_notes("ann", memd.token("ann", permissions=["write"])) == "denied"
