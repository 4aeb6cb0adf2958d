"""Run an agent's installed hook on a sample prompt, as the agent would, and judge its reply.

The hook knows the sample by its session's id. It then records nothing and starts no daemon, and its reply names the
data folder that it uses.
"""

import json
import shlex
import subprocess

from memd.errors import QUOTED_CHARS, Unavailable
from memd.sdk import hook_events
from memd.sdk.hook_command import HookCommand
from memd.system.paths import Paths

_SECONDS = 5  # What `memd connect` has each agent allow.
_TRIAL_VARIABLES = {
    "MEMD_ACTOR": "",
    "MEMD_HOOK": "off",  # An older memd does not know the sample, and would take it for a session.
    "MEMD_HOOK_MS": str(_SECONDS * 1000),
}


def run(agent: str, command: HookCommand, paths: Paths) -> str:
    """Return the data folder that the hook uses. Raise Unavailable, with the reason, if it gives no usable reply."""
    dialect = hook_events.dialect_of(agent)
    event = dialect.sample_event(session=hook_events.TRIAL_SESSION, folder=paths.home, prompt="Is memd connected?")
    shown = shlex.join(command.words)
    try:
        done = subprocess.run(
            command.words,
            input=json.dumps(event).encode(),
            env=paths.env | command.variables | _TRIAL_VARIABLES,
            capture_output=True,
            timeout=_SECONDS + 1,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"Its hook, {shown}, did not end in {_SECONDS} seconds.") from None
    except OSError as error:
        raise Unavailable(f"Its hook, {shown}, cannot be run: {error.strerror}.") from None
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"Its hook, {shown}, failed with code {done.returncode}. {last_line[:QUOTED_CHARS]}".strip())
    try:
        text = dialect.added_text(event, json.loads(done.stdout))
        return str(json.loads(text.splitlines()[1]))
    except (ValueError, LookupError, TypeError):
        raise Unavailable(f"Its hook, {shown}, gave no answer to a sample prompt.") from None
