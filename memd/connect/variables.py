"""The variables that a person has put in front of memd's hook."""

import re

_LEADING = re.compile(r"(?:(?:env|\w+=\S*|'\w+=[^']*') )*")
_ASSIGNMENT = re.compile(r"'\w+=[^']*'|\b\w+=\S*")


def carried_over(old: str, command: str) -> str:
    """Return *command* with the variables that *old* sets, as they were written. MEMD_HOME is `connect`'s to set."""
    leading = _LEADING.match(old)
    assert leading
    kept = [each for each in _ASSIGNMENT.findall(leading[0]) if not each.lstrip("'").startswith("MEMD_HOME=")]
    return " ".join(["env", *kept, command.removeprefix("env ")]) if kept else command
