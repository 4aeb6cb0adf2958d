"""`memd` with no command: open the terminal user interface."""

import gc
import os
import sys
from argparse import Namespace

from memd.cli.output import remark
from memd.cli.resume import exec_agent


def run(options: Namespace) -> None:
    """Run the TUI, or print the help if there is no terminal.

    Once the TUI has closed, print any text that was left unsaved in it, and resume the session that it chose, if any.
    """
    if not _has_terminal():
        options.parser.print_help()
        return
    gc.disable()  # Collecting during the imports only delays the first paint.
    from memd_tui.app import MemdApp

    app = MemdApp()
    gc.freeze()  # Later collections skip all that exists now.
    gc.enable()
    resumption = app.run()
    for draft in app.drafts.values():
        remark(f"This text was not saved:\n{draft.text}")
    if app.return_code:
        raise SystemExit(app.return_code)
    if resumption:
        exec_agent(resumption)


def _has_terminal() -> bool:
    streams = (sys.stdin, sys.stdout, sys.stderr)  # Textual draws on stderr.
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"
