"""Wait for the daemon to index before answering, so that a first run does not wrongly report no results.

A long wait shows a progress bar on a terminal, and otherwise one line on stderr. To *distil* is to extract memories
from messages. The daemon's method `settle` returns once it has caught up with the transcripts.
"""

from __future__ import annotations

import sys
import threading
import time

from memd.cli.output import remark
from memd.client import Client
from memd.errors import NotFound

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SECONDS_BEFORE_BAR = 0.3
_SECONDS_BEFORE_REMARK = 2
_BAR_REFRESH_SECONDS = 0.15
_MODEL_SECONDS = 10  # The longest wait for the embedding model.
_MODEL_POLL_SECONDS = 0.1
_EMBEDDINGS_PER_SECOND = 100  # A rough rate, to tell whether waiting is worth it.


def wait_for_files(client: Client) -> None:
    """Have the daemon look at the agents' files, and return once all that is in them can be found by keyword."""
    if client.url:  # The files are not this machine's, and few tokens may ask after them.
        return
    _show_progress_during(client, lambda: _call_on_new_connection(client, "settle", embeddings=False))


def wait_for_backlog(client: Client) -> None:
    """Wait as `wait_for_files` does, but only if the daemon already knows of something to read, index or distil."""
    if client.url:
        return
    pending = client.status()["pending"]
    if pending["files"] or pending["keywords"] or pending["distilling"]:
        wait_for_files(client)


def fetch_listing(client: Client, fetch: Callable[[], Any], field: str) -> Any:
    """Return the page that *fetch* gives once the daemon has caught up.

    If the list in its *field* is empty, the daemon checks the files and the page is fetched again, since the daemon may
    not yet have been notified of a change.
    """
    wait_for_backlog(client)
    page = fetch()
    if page[field]:
        return page
    wait_for_files(client)
    return fetch()


def wait_for_session(client: Client, session_id: str) -> None:
    """Give the daemon the time to read a session. The session may still not exist afterwards."""
    try:
        wait_for_backlog(client)
        client.session(session_id, limit=1)
    except NotFound:
        wait_for_files(client)


def run_reindex(client: Client, *, embeddings: bool) -> None:
    """Have the daemon read every file again and rebuild its keyword index, and with *embeddings* its vectors too."""
    _show_progress_during(client, lambda: _call_on_new_connection(client, "reindex", embeddings=embeddings))


def wait_for_model(client: Client) -> None:
    """Give the embedding model a few seconds, if they look enough to load it and embed what is waiting."""
    if client.url:
        return

    def wait() -> None:
        deadline = time.monotonic() + _MODEL_SECONDS
        with Client(env=client.paths.env) as poller:
            while time.monotonic() < deadline:
                status = poller.status()
                if status["model"]["state"] in ("off", "unavailable"):
                    return
                if not 0 < status["pending"]["embeddings"] < _EMBEDDINGS_PER_SECOND * _MODEL_SECONDS:
                    return
                time.sleep(_MODEL_POLL_SECONDS)

    _show_progress_during(client, wait, embeddings=True)


def _call_on_new_connection(client: Client, method: str, **params: object) -> None:
    """Make a long call, and leave *client* free to ask for the status meanwhile."""
    with Client(env=client.paths.env) as caller:
        caller.call(method, **params)


def _show_progress_during(client: Client, wait: Callable[[], None], *, embeddings: bool = False) -> None:
    """Run *wait* in a thread, show progress until it returns, and raise what it raised."""
    failures: list[Exception] = []

    def run() -> None:
        try:
            wait()
        except Exception as error:
            failures.append(error)

    client.status()  # Start the daemon here, where a failure to start is reported once.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(_SECONDS_BEFORE_BAR)
    if thread.is_alive() and sys.stderr.isatty():
        from memd.cli.progress_bar import IndexingBar  # It loads `rich`, which is slow.

        with IndexingBar(embeddings=embeddings) as bar:
            while thread.is_alive():
                bar.show(client.status())
                thread.join(_BAR_REFRESH_SECONDS)
    thread.join(_SECONDS_BEFORE_REMARK)
    if thread.is_alive():
        remark("Waiting for the model…" if embeddings else "Indexing sessions…")
        thread.join()
    if failures:
        raise failures[0]
