"""Try the light client, in an environment that has nothing else. MEMD_URL and MEMD_TOKEN name a memd for "ann"."""

import ast
from importlib import import_module
from pathlib import Path

import memd_plugins
from memd.client import Client
from memd.errors import Unavailable

# The frameworks are not installed, so the adapters cannot be imported. What they import from memd can.
for adapter in Path(memd_plugins.__file__).parent.glob("*.py"):
    for node in ast.walk(ast.parse(adapter.read_text())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "memd":
            exec(ast.unparse(node))
import_module("memd_hooks.claude")

Client().remember("Parcels go to the side door.")
assert "side door" in Client().context()["text"]

try:
    Client(env={"HOME": str(Path.home())}).status()
except Unavailable as error:
    assert "Set MEMD_URL" in str(error)
else:
    raise AssertionError("With no MEMD_URL, a daemon answered.")
assert not Path.home().exists()
