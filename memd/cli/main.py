"""The entry point of `memd`: run a command, and turn what goes wrong into a message and an exit code."""

import gc
import os
import sys

from memd.errors import MemdError

_EXIT_FAILED = 1
_EXIT_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    """Run the command in *arguments*, by default the process's own, and return its exit code.

    The codes are 0 for done, 1 for failed and 130 for interrupted. Wrong usage raises `SystemExit(2)`.
    """
    if arguments is None:
        arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] not in (["-h"], ["--help"]):
        from memd.cli import hook  # It bypasses the parser, which is slow to load and exits 2 on wrong usage.

        return hook.run(arguments[1:])

    # Imported modules are never garbage, so the collector is off while they load, and `freeze` makes later
    # collections skip them, also the one at exit. That saves up to 13 ms of a 63 ms run.
    gc.disable()
    from memd.cli import elsewhere, output, parser

    gc.freeze()
    gc.enable()

    output.prepare_streams()
    try:
        options = parser.parse(arguments)
        elsewhere.check(options)
        options.run(options)
        sys.stdout.flush()
    except MemdError as error:
        output.print_error(str(error))
        return _EXIT_FAILED
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:  # As in `memd show ... | head`. The flush at the exit would fail the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
