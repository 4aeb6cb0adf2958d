"""Ask Claude Code for one answer, with the person's own login."""

import json
from types import MappingProxyType

from memd.errors import Unavailable
from memd.sdk.one_shot import OneShot


class ClaudeProgram:
    """Runs `claude -p`. Safe mode keeps the login, and leaves out hooks, plugins, MCP servers and CLAUDE.md."""

    overhead_tokens = 500
    variables = MappingProxyType({"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})  # Safe mode still attaches files.

    def command(self, run: OneShot) -> list[str]:
        """Return the command line."""
        words = ["claude", "-p", "--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--tools", ""]
        words += ["--output-format", "json", "--json-schema", run.schema, "--system-prompt", run.instructions]
        return [*words, f"--model={run.model}"] if run.model else words

    def answer(self, output: str) -> str:
        """Return the structured answer, or else the plain one."""
        try:
            printed = json.loads(output)
        except ValueError:
            return ""
        result = printed[-1] if isinstance(printed, list) else printed  # With `verbose` set, it lists every event.
        if result.get("is_error") and result.get("result"):
            raise Unavailable(result["result"])
        structured = result.get("structured_output")
        return json.dumps(structured) if structured else str(result.get("result", ""))
