"""Run a command, and turn what goes wrong into a message and an exit code."""

import gc
import os
import sys

from memd.errors import MemdError


def main(arguments: list[str] | None = None) -> int:
    """Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["hook"] and arguments[1:] not in (["-h"], ["--help"]):
        from memd.cli import hook  # Before the parser, which is slow to load and exits 2 on wrong usage.

        return hook.run(arguments[1:])
    gc.disable()
    from memd.cli import output, parser

    gc.freeze()  # All that is loaded stays, and need not be looked through at the exit.
    gc.enable()
    output.prepare_streams()
    try:
        options = parser.parse(arguments)
        options.run(options)
        sys.stdout.flush()
    except MemdError as error:
        print(f"memd: {output.inert(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in `memd show ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
