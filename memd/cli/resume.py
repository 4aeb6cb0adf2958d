"""`memd resume`: go on with a stored session in the agent that it ran in.

An agent is an AI tool. A `Resumption` is the daemon's answer: the command, the folder to run it in, and the session.
"""

import os
import shlex
import sys
from argparse import Namespace

from memd.cli import progress
from memd.cli.output import print_json, remark
from memd.client import Client
from memd.display.labels import short_id
from memd.display.text import strip_controls
from memd.errors import NotFound
from memd.protocol import Resumption


def run(options: Namespace) -> None:
    """Run the agent's resume command on a terminal. In a pipe, or with `--print`, only print the command."""
    client = Client()
    progress.wait_for_session(client, options.session)
    resumption = client.call("sessions.resume", id=options.session)
    if options.json:
        print_json(resumption)
    elif not options.print and sys.stdin.isatty() and sys.stdout.isatty():
        exec_agent(resumption)
    else:
        _warn_if_transcript_is_gone(resumption)
        print(strip_controls(_shell_line(resumption)))


def exec_agent(resumption: Resumption) -> None:
    """Replace this process with the agent, in the session's folder. Raise `NotFound` if either is missing."""
    command = resumption["command"]
    folder = resumption["cwd"]
    _warn_if_transcript_is_gone(resumption)
    remark(_shell_line(resumption))
    try:
        os.chdir(folder or ".")
        os.environ["PWD"] = os.getcwd()
    except OSError as error:
        raise NotFound(f"Cannot enter {folder}, where this session ran: {error.strerror}.") from None
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise NotFound(f"Cannot run {command[0]}: {error.strerror}. Is it installed and on PATH?") from None


def _warn_if_transcript_is_gone(resumption: Resumption) -> None:
    session = resumption["session"]
    if not session["transcript"]:
        program = resumption["command"][0]
        remark(f"Its transcript is gone, so {program} may not find it. To read it: memd show {short_id(session['id'])}")


def _shell_line(resumption: Resumption) -> str:
    command = shlex.join(resumption["command"])
    if resumption["cwd"]:
        return f"cd {shlex.quote(resumption['cwd'])} && {command}"
    return command
