"""Run `memd hook` as an agent does."""

import json

from tests.support.homes import API


def run_hook(home, event="UserPromptSubmit", agent="claude", env=None, **fields):
    """Send the hook an *event* with some more *fields*, and return the text that it adds to the session, or ""."""
    stdin = json.dumps({"hook_event_name": event, "session_id": "live", "cwd": API, **fields})
    done = home.cli("hook", agent, stdin=stdin, **{"MEMD_HOOK_MS": "20000", **(env or {})})
    assert (done.returncode, done.stderr) == (0, "")
    if not done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == event
    return output.get("additionalContext", "")
