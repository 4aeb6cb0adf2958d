"""An invented history with fixed ids and times, for the snapshots and the README's screenshot."""

import random
from datetime import UTC, datetime, timedelta

from tests.support.writers import Claude, Codex

NOW = datetime(2026, 5, 6, 15, 30, tzinfo=UTC)
API = "/home/dev/api"
SHOP = "/home/dev/storefront"

QUEUE_REPLY = """The queue fits in **Postgres** with `SKIP LOCKED`, so Redis can go:

```sql
SELECT id FROM jobs
WHERE run_at <= now()
FOR UPDATE SKIP LOCKED LIMIT 10;
```

- One service less to run
- A job commits with its order"""

CHORES = [
    ("Why is the {} test flaky?", "It reads the clock twice. I froze it, and 50 runs pass."),
    ("Add paging to the {} endpoint.", "It now takes `cursor` and `limit`, and the tests cover the last page."),
    ("Tidy the logging in {}.", "Each line now carries the request id, and none holds a token."),
]


class Chat(Claude):
    """A Claude Code transcript that began *hours_ago*, and whose ids follow from its *number*."""

    def __init__(self, home, number, cwd, hours_ago, **more):
        super().__init__(home, cwd, name=f"{number:08}-0000-4000-8000-000000000000", **more)
        self.began = NOW - timedelta(hours=hours_ago)
        self.tag = f"{number:04}{len(more):04}"  # The options set a subagent apart from its parent.

    def record(self, kind, content=None, **extra):
        time = (self.began + timedelta(seconds=40 * self.count)).isoformat()
        uuid = f"{self.tag}-0000-4000-8000-{self.count:012}"
        return super().record(kind, content, **{"timestamp": time, "uuid": uuid, **extra})


class SteadyCodex(Codex):
    """A Codex transcript whose turns have the same ids in every run, since messages' ids are on the screen."""

    def turn(self):
        turn_id = f"{self.clock >> 16:08x}-{self.clock & 0xFFFF:04x}-7000-8000-000000000001"
        return self.write("event_msg", {"type": "task_started", "turn_id": turn_id})


def codex(home, cwd, hours_ago):
    """Start a Codex transcript that began *hours_ago*."""
    born = int((NOW - timedelta(hours=hours_ago)).timestamp() * 1000)
    return SteadyCodex(home, cwd, born, id=f"{born >> 16:08x}-{born & 0xFFFF:04x}-7000-8000-000000000000")


def write(home):
    """Write the transcripts: two dozen old chores, and four recent sessions that leave memories."""
    _write_chores(home)
    _write_recent_sessions(home)


def _write_chores(home):
    pick = random.Random(7)
    for number in range(100, 124):
        request, reply = pick.choice(CHORES)
        part = pick.choice(["orders", "invoices", "checkout", "search"])
        cwd = pick.choice([API, SHOP])
        hours_ago = pick.randrange(200, 900)
        chat = codex(home, cwd, hours_ago) if number % 3 == 0 else Chat(home, number, cwd, hours_ago)
        chat.user(request.format(part)).assistant(reply)


def _write_recent_sessions(home):
    chat = Chat(home, 1, API, 190).user("Set up the staging deploy. Our staging database is on port 5433.")
    chat.assistant("The deploy script now points at it.").user("Never deploy to staging on a Friday.")
    chat.assistant("The script refuses to, unless it gets `--force`.")

    chat = codex(home, SHOP, 75).user("The cart badge lags behind. I prefer small commits with plain messages.")
    chat.tool("shell", {"command": "rg cartCount src"}, "src/cart.ts:14\nsrc/badge.tsx:9")
    chat.assistant("The count was cached in Redis for a minute. The badge now reads it from the cart.")

    chat = Chat(home, 2, API, 27).user("The job queue is slow under load. Do we still need Redis for it?")
    chat.tool("Grep", {"pattern": "redis"}, "queue/worker.py:3\nqueue/client.py:8\ncompose.yaml:21")
    chat.tool("Bash", {"command": "make bench"}, "p95 enqueue 41 ms\n900 jobs a minute")
    chat.assistant(QUEUE_REPLY).user("We decided to drop Redis and keep the job queue in Postgres.")
    chat.assistant("The worker is ported, and all 212 tests pass.").user("TODO: remove Redis from the compose file.")
    helper = Chat(home, 2, API, 26.98, path=chat.path.with_suffix("") / "subagents/agent-a1.jsonl", isSidechain=True)
    helper.user("Find every use of the queue client.", agentId="a1").assistant("There are three.", agentId="a1")

    chat = codex(home, API, 3).user("Our staging database is now on port 6543.")
    chat.assistant("I changed the deploy script and the example settings.")
