"""Ask Codex for one answer, with the person's own login, model and provider."""

import json
import tomllib
from pathlib import Path
from types import MappingProxyType

from memd.errors import Unavailable
from memd.sdk.one_shot import OneShot
from memd.system.saved_text import decode_saved

_FEATURES = "hooks shell_tool multi_agent view_image goals apps plugins image_generation sleep_tool memories".split()  # noqa: SIM905
"""No one switch takes all tools away."""


class CodexProgram:
    """Runs `codex exec`."""

    overhead_tokens = 2200
    variables = MappingProxyType[str, str]({})

    def command(self, run: OneShot) -> list[str]:
        """Return the command line, and write the two files that it names."""
        schema = run.folder / "schema.json"
        schema.write_text(run.schema)
        instructions = run.folder / "instructions.md"
        instructions.write_text(run.instructions)
        settings = [
            "web_search=disabled",
            "notify=[]",
            f"model_instructions_file={json.dumps(str(instructions), ensure_ascii=False)}",
            *(f"features.{feature}=false" for feature in _FEATURES),  # Unlike --disable, this takes unknown names.
            *(f"mcp_servers.{name}.enabled=false" for name in _server_names(run)),
        ]
        words = ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        words += ["--output-schema", str(schema), *(f"--config={setting}" for setting in settings)]
        return [*words, f"--model={run.model}", "-"] if run.model else [*words, "-"]

    def answer(self, output: str) -> str:
        """Return the output, which is the answer alone."""
        return output


def _server_names(run: OneShot) -> list[str]:
    """Return the names of the person's MCP servers, each of which has to be switched off by itself."""
    path = Path(run.env.get("CODEX_HOME") or Path(run.env["HOME"], ".codex"), "config.toml")
    try:
        return list(tomllib.loads(decode_saved(path.read_bytes())).get("mcp_servers", {}))
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise Unavailable(f"{path} cannot be read, so its MCP servers cannot be switched off: {error}") from None
