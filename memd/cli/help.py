"""Write the text of `memd --help`: three examples, and then the commands in groups."""

from collections.abc import Mapping

_OPENING = """\
One memory for every AI agent on this machine. With no command, it opens the TUI.

  memd search "why did we drop redis"   find what was said, in any agent
  memd why src/cache.ts                 see the requests behind a file
  memd connect                          give your agents this memory

usage: memd [--version] COMMAND ...     For a command's options: memd COMMAND --help
"""
GROUPS = {
    "Find and read": ("search", "sessions", "show", "resume", "handoff"),
    "Ask about past work": ("why", "how", "fix", "log"),
    "Memories": ("remember", "memories", "memory", "context", "distill"),
    "Agents": ("connect", "disconnect", "mcp", "hook"),
    "Your data": ("forget", "pause", "unpause", "export", "import", "backup", "restore"),
    "Sources and projects": ("sources", "watch", "unwatch", "projects", "reindex"),
    "Other machines and programs": ("pair", "peers", "unpair", "http", "token", "serve"),
    "The daemon": ("status", "doctor", "start", "stop", "daemon", "service", "completion"),
}
_NAME_COLUMNS = 12


def overview(summaries: Mapping[str, str]) -> str:
    """Return the help, given each command's summary by its name."""
    lines = [_OPENING]
    for heading, names in GROUPS.items():
        lines.append(f"{heading}:")
        lines += [f"  {name:{_NAME_COLUMNS}}{summaries[name]}" for name in names]
        lines.append("")
    return "\n".join(lines[:-1]) + "\n"
