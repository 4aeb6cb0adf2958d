"""Invented coding work in the `api` project of `demo`: edits, commits, commands that work, and a repeated mistake."""

from tests.support import work
from tests.support.demo import API, Chat

OLD_RETRY = "def send(hook):\n    for attempt in range(3):\n        post(hook)\n        sleep(1)"
NEW_RETRY = "def send(hook):\n    for attempt in range(6):\n        post(hook)\n        sleep(2**attempt)"
RETRY_REPLY = """The sender gave up after **three seconds**, which a restart outlasts. It now backs off for a minute.

Remaining:
- Alert when a webhook fails for the last time"""


def write(home):
    """Write the transcripts, which go with those of `demo.write`."""
    chat = _begin(home, 11, 122, "Round invoice totals per line, as the tax office does.")
    work.edit(chat, "billing/invoice.py", "total = sum(round(line, 2) for line in lines)", "total = sum(lines)")
    _check(chat).assistant("Each line is now rounded before the sum, so totals match the printed lines.")
    work.commit(chat.user("commit"), "4c1d9e2", "Round invoice totals per line")

    chat = _begin(home, 12, 52, "Make the order export stream, since it runs out of memory.")
    work.edit(chat, "orders/export.py", "yield from cursor", "return cursor.fetchall()")
    work.edit(chat, "orders/routes.py", "return StreamingResponse(rows)", "return Response(rows)")
    work.run(chat, "docker compose build")
    _check(chat).assistant("The export now streams its rows, and peaks at 60 MB for a year of orders.")
    work.commit(chat.user("commit"), "b7a30f5", "Stream the order export")

    chat = _begin(home, 13, 24, "Give each webhook a timeout, so that one slow shop cannot hold up the rest.")
    work.edit(chat, "webhooks/sender.py", "TIMEOUT = 5", "TIMEOUT = None")
    work.run(chat, "docker compose build")
    _check(chat).assistant("A webhook now times out after five seconds.")
    work.commit(chat.user("commit"), "90e6c4b", "Time webhooks out after five seconds")

    chat = _begin(home, 14, 2, "Sign each webhook with the secret of its shop.")
    work.edit(chat, "webhooks/signing.py", "signature = hmac.digest(secret, body, sha256)")
    chat.assistant("Each webhook now carries a signature of its body.")
    chat.user("Webhooks get lost while a shop restarts. Retry them for longer.")
    work.edit(chat, "webhooks/sender.py", NEW_RETRY, OLD_RETRY)
    work.commit(_check(chat), "e52f8a1", "Retry webhooks for a minute")
    chat.assistant(RETRY_REPLY)


def _begin(home, number, hours_ago, request):
    return Chat(home, number, API, hours_ago).user(request)


def _check(chat):
    work.fail(chat, "pytest -q", "zsh: command not found: pytest")
    work.run(chat, "uv run pytest -q", "212 passed")
    return work.run(chat, "uv run ruff check .", "All checks passed!")
