"""`memd` with no command."""

import gc
import os
import sys
from argparse import Namespace

from memd.cli.output import remark
from memd.cli.sessions import go_on


def run(options: Namespace) -> None:
    # Textual draws on stderr.
    if (
        not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
        or os.environ.get("TERM") == "dumb"
    ):
        options.parser.print_help()
        return
    gc.disable()  # Collecting during the imports only delays the first paint.
    from memd_tui.app import MemdApp

    app = MemdApp()
    gc.freeze()
    gc.enable()
    resumption = app.run()
    for draft in app.drafts.values():
        remark(f"This text was not saved:\n{draft.text}")
    if app.return_code:
        raise SystemExit(app.return_code)
    if resumption:
        go_on(resumption, run=True)
