"""Random passwords in the places where they usually stand, for the redactor's tests and benchmark."""

import json
import random
import shlex
import string

LENGTHS = (8, 12, 16, 32)
ALPHABETS = {
    "letters": string.ascii_letters,
    "letters and digits": string.ascii_letters + string.digits,
    "lower case, digits": string.ascii_lowercase + string.digits,
    "hexadecimal": "0123456789abcdef",
    "base64": string.ascii_letters + string.digits + "+/",
    "with !@#$%^&*": string.ascii_letters + string.digits + "!@#$%^&*",
    "all of ASCII": string.ascii_letters + string.digits + string.punctuation,
}
# Each text, and how a password is quoted in it.
POSITIONS = {
    "DB_PASSWORD={}\nPORT=1": str,
    "export SMTP_PW={}": shlex.quote,
    "db:\n  password: {}\n  port: 1": str,
    '{{"password": {}, "port": 1}}': json.dumps,
    "postgres://app:{}@db.example.com/shop": str,
    "app:{}@tcp(db:3306)/shop": str,
    "Server=db;User Id=sa;Password={};Encrypt=yes": str,
    "- name: DB_PASSWORD\n  value: {}": json.dumps,
    "docker login -u ann -p {} example.com": shlex.quote,
    "echo {} | docker login --password-stdin": shlex.quote,
    "My password is {} and it works": str,
    "Passwort: {}": str,
}
_TELLING_CHARS = 5


def in_positions(alphabet, length, count):
    """Yield *count* texts for each position, each with its password. They are the same on every run."""
    pick = random.Random(f"{alphabet}{length}")
    for position, quoted in POSITIONS.items():
        for _ in range(count):
            password = "".join(pick.choices(alphabet, k=length))
            yield position.format(quoted(password)), password


def survives(password, redacted):
    """Whether five characters in a row of the password are left."""
    starts = range(len(password) - _TELLING_CHARS + 1)
    return any(password[start : start + _TELLING_CHARS] in redacted for start in starts)
