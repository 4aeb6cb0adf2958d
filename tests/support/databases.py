"""Write SQLite databases as the agents do, from another process, since SQLite's locks only work between processes."""

import json
import subprocess
import sys

_PROGRAM = """
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for line in sys.stdin:
    query, values = json.loads(line)
    values = [bytes(value) if isinstance(value, list) else value for value in values]
    done = db.executescript(query) if ";" in query else db.execute(query, values)
    print(json.dumps(done.fetchall()), flush=True)
db.close()
"""


def _for_pipe(value):
    if isinstance(value, dict):
        return json.dumps(value)
    return list(value) if isinstance(value, bytes) else value


class Writer:
    """A process that writes a database. It does not wait for locks, so a reader that held it up would end it."""

    def __init__(self, path, schema):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        command = [sys.executable, "-IS", "-c", _PROGRAM, path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.run(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def run(self, query, *values):
        """Run a query, and return its rows. A dict is stored as JSON."""
        print(json.dumps([query, [_for_pipe(value) for value in values]]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def put(self, table, *values):
        self.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def close(self, *, kill=False):
        if self._process.returncode is None:
            if kill:
                self._process.kill()
            self._process.communicate()


class OpenCode(Writer):
    """OpenCode's database, with the tables of 1.x and 2.x, and a secret that memd must not read."""

    SESSION = "(id PRIMARY KEY, directory, title, parent_id, time_updated, time_created)"
    SCHEMA = f"""
        CREATE TABLE session {SESSION}; CREATE TABLE session_v2 {SESSION};
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
        CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
        CREATE TABLE account (access_token); INSERT INTO account VALUES ('hunter2');"""

    def __init__(self, home, path=None):
        super().__init__(path or home / ".local/share/opencode/opencode.db", self.SCHEMA)
        self.clock = 1_780_000_000_000

    def session(self, id="ses_1", title="Basket", parent=None, table="session", created=1_780_000_000_000):
        self.put(table, id, "/home/dev/shop", title, parent, self.clock, created)
        return self

    def say(self, number, role, *parts, session="ses_1", **fields):
        """The same number again updates the parts. Neither the session's nor the message's time shows that."""
        self.clock += 1
        id = f"msg_{number}"
        began = 1_780_000_000_000 + 1000 * number
        self.put("message", id, session, began, began, {"role": role, **fields})
        for place, part in enumerate(parts):
            self.put("part", f"prt_{number}_{place}", id, session, self.clock, part)


class Cloudflare(Writer):
    """The database of one instance of a Cloudflare Agent, with a secret that memd must not read."""

    SCHEMA = """
        CREATE TABLE __miniflare_do_name (id PRIMARY KEY, name); CREATE TABLE _cf_KV (key PRIMARY KEY, value);
        CREATE TABLE cf_agents_state (id PRIMARY KEY, state);
        CREATE TABLE cf_ai_chat_agent_messages (id PRIMARY KEY, message, created_at);
        CREATE TABLE cf_agents_session_messages (session_id, id, seq, role, content, content_chunks, created_at,
            content_hash, PRIMARY KEY (session_id, id)) WITHOUT ROWID;
        CREATE TABLE cf_agents_session_message_chunks (session_id, id, idx, content);
        CREATE TABLE cf_agents_session_compactions (id, summary, from_message_id, to_message_id, created_at);
        CREATE TABLE cf_agents_context_blocks (label PRIMARY KEY, content, updated_at);
        CREATE TABLE cf_agents_mcp_servers (server_options); INSERT INTO cf_agents_mcp_servers VALUES ('hunter2');"""

    def __init__(self, project, name, digit="a"):
        super().__init__(project / f".wrangler/state/v3/do/shop-Chat/{digit * 64}.sqlite", self.SCHEMA)
        if name:
            self.put("__miniflare_do_name", 1, name)

    def say(self, number, role, *parts, legacy=False, chunk=10**6):
        id = f"m{number}"
        whole = json.dumps({"id": id, "role": role, "parts": parts})
        if legacy:
            return self.put("cf_ai_chat_agent_messages", id, whole, "2026-03-01 10:00:00")
        first, *rest = (whole[start : start + chunk] for start in range(0, len(whole), chunk))
        for place, piece in reversed(list(enumerate(rest))):
            self.put("cf_agents_session_message_chunks", "", id, place, piece)
        time = 1_780_000_000_000 + number
        return self.put("cf_agents_session_messages", "", id, number, role, first, len(rest), time, hash(whole))


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def files_in(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
