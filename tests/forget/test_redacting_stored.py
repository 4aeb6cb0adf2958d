"""Better redaction rules also clean what an earlier release stored, and revive or double nothing."""

import json
import shutil
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import zstandard

from memd.backup import frames
from memd.forget import redaction
from memd.ingest import redacted_rows
from memd.text import clean
from memd.text.redact import redact
from tests.support.writers import Claude, append

SECRET = "q7Lm2Xv9Rt4Bz8Kc"
COMMAND = f"redis-cli -a {SECRET} ping"


@contextmanager
def first_release(memd):
    """Run the block with the first generation of rules alone, and then stop memd."""
    first = partial(redact, generation=1)
    with (
        mock.patch.object(clean, "redact", lambda text, _: first(text)),
        mock.patch.object(redaction, "GENERATION", 1),
        mock.patch.object(redacted_rows, "redact", first),
    ):
        yield
        memd.settle()
        memd.stop()


def files_with_secret(home):
    found = home.files_holding(SECRET)
    for path in filter(Path.is_file, home.data.glob("backups/**/*")):
        unpacked = b"".join(map(zstandard.decompress, frames.payloads(path.read_bytes())))
        if SECRET.encode() in unpacked:
            found.append(path.name)
    return found


def store_the_secret_everywhere(memd):
    chat = Claude(memd.home).user(f"{COMMAND} fails").write({"type": "ai-title", "aiTitle": COMMAND})
    chat.tool("TodoWrite", {"todos": [{"content": f"run {COMMAND}", "status": "pending"}]}, "ok")
    memd.settle()
    chat.path.unlink()
    memd.save(f"try {COMMAND}")
    memd.call("memories.add", text=f"Check the cache with {COMMAND}", evidence=[memd.hits("fails")[0]["id"]])


def test_an_upgrade_leaves_the_secret_in_no_file(memd, home):
    with first_release(memd):
        store_the_secret_everywhere(memd)
        memd.call("backup")
    assert files_with_secret(home)
    exported = json.dumps(memd.call("export")["rows"])
    assert SECRET not in exported
    assert exported.count("redis-cli -a [REDACTED] ping") == 6
    assert SECRET not in str(memd.sessions())
    memd.core.forgetter.purge.wait()
    memd.core.backups.wait()
    assert files_with_secret(home) == []


def test_an_older_backup_is_cleaned_as_it_is_restored(memd, home):
    backup = home / "older.duckdb"
    with first_release(memd):
        store_the_secret_everywhere(memd)
        memd.call("backup", path=str(backup))
    shutil.rmtree(home.data)
    memd.settle()
    assert memd.call("restore", path=str(backup))["messages"] == 4
    assert SECRET not in json.dumps(memd.call("export")["rows"]) + str(memd.sessions())


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_message_without_an_id_or_time_is_neither_doubled_nor_revived(memd, home, forgotten):
    line = {"role": "user", "message": {"content": [{"type": "text", "text": COMMAND}]}}
    log = append(home / ".cursor/projects/api/agent-transcripts/chat/chat.jsonl", line)
    with first_release(memd):
        memd.settle()
        if forgotten:
            memd.call("forget", message=memd.hits("ping")[0]["id"])
    log.touch()
    memd.call("reindex")
    assert memd.snippets("ping") == ([] if forgotten else ["redis-cli -a [REDACTED] ping"])
