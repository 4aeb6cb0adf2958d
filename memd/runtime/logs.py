"""The daemon's log. It holds counts, paths and the places of failures, never the text of a transcript or a query."""

import logging
import traceback
from logging.handlers import RotatingFileHandler

log = logging.getLogger("memd")


def open_log(path: str) -> None:
    handler = RotatingFileHandler(path, maxBytes=1_000_000, backupCount=2, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False


def log_failure(doing: str, error: BaseException) -> None:
    """Log where *error* arose and its type. Its message is left out, because it can quote the text at hand."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s\n%s", doing, type(error).__name__, frames.rstrip())
