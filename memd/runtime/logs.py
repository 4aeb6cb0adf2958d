"""The daemon's log. It holds counts, paths and the places of failures, never the text of a transcript or a query."""

import logging
import traceback
from logging.handlers import RotatingFileHandler

log = logging.getLogger("memd")

_FILE_BYTES = 1_000_000
_OLD_FILES_KEPT = 2


def open_log(path: str) -> None:
    """Send the log to the file at *path*, which is rotated when full. A failure to write it is ignored."""
    handler = RotatingFileHandler(
        path, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES_KEPT, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False


def log_failure(doing: str, error: BaseException) -> None:
    """Log the type and traceback of *error*. Its message is left out, because it can quote the text at hand.

    Args:
        doing: What failed, as the start of a sentence, such as "Indexing keywords".
    """
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s\n%s", doing, type(error).__name__, frames.rstrip())
