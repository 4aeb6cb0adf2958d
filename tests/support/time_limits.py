"""Make memd wait longer in the tests, so that no result depends on how busy the machine is.

Wherever a person or an agent is waiting, memd waits only briefly, and then goes on with what it has. A test of such a
limit sets it itself.
"""

import importlib

_PATIENT_SECONDS = 30
_LIMITS = {
    "memd.api.handlers.recall": ["_WAKE_SECONDS"],
    "memd.api.pipeline": ["_WAIT_SECONDS", "_SHORT_WAIT_SECONDS"],
    "memd.backup.keeper": ["_FIRST_SECONDS"],  # Otherwise only a slow test would have a second copy.
    "memd.cli.progress": ["_MODEL_SECONDS", "_SECONDS_BEFORE_REMARK"],
    "memd.doctor.hook_trial": ["_SECONDS"],
    "memd.index.embedding": ["_QUERY_SECONDS"],
    "memd.sdk.remote": ["RECALL_SECONDS", "_EXIT_SECONDS"],
    "memd_tui.async_client": ["_CONNECT_SECONDS"],
    "memd_tui.screens.browser": ["_MAX_SECONDS_TO_LEAVE_BOX"],
    "memd_tui.subscription": ["SLOW_REPLY_SECONDS"],
    "memd_tui.typeahead": ["_MAX_WAIT_SECONDS"],
}


def extend(*packages):
    """Extend the limits of these packages, for as long as this process lasts."""
    prefixes = tuple(f"{package}." for package in packages)
    for module_name, names in _LIMITS.items():
        if module_name.startswith(prefixes):
            module = importlib.import_module(module_name)
            for name in names:
                assert hasattr(module, name), f"{module_name} has no {name}"
                setattr(module, name, _PATIENT_SECONDS)
