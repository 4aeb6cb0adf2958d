"""The table of settings in docs/configuration.md, from the structs that config.toml is read into."""

import json

from msgspec.structs import fields

from memd.runtime.config import Config
from tests.support.reference import docstrings


def paragraphs():
    rows = ["| Key | Default | Meaning |", "| --- | --- | --- |"]
    for table in fields(Config):
        meanings = docstrings.of_fields(table.type)
        for key in fields(table.type):
            rows.append(f"| `{table.name}.{key.name}` | `{json.dumps(key.default)}` | {meanings[key.name]} |")
    yield "\n".join(rows)
