"""Keep the environment variables that a person has put before the command `memd hook`, when memd rewrites it."""

import re

_LEADING_WORDS = re.compile(r"(?:(?:env|\w+=\S*|'\w+=[^']*') )*")  # As in: env A=1 'B=two words'
_ASSIGNMENT = re.compile(r"'\w+=[^']*'|\b\w+=\S*")


def with_variables_of(old_command: str, new_command: str) -> str:
    """Return the new command with the variables that the old one sets, as they were written.

    MEMD_HOME is not carried over, since `memd connect` sets it.
    """
    leading = _LEADING_WORDS.match(old_command)
    assert leading
    kept = [word for word in _ASSIGNMENT.findall(leading[0]) if not word.lstrip("'").startswith("MEMD_HOME=")]
    if not kept:
        return new_command
    return " ".join(["env", *kept, new_command.removeprefix("env ")])
