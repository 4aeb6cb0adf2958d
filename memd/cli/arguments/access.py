"""Declare the commands that give agents, programs and other machines access to memd.

An agent is an AI tool. An actor is the person whom a session or memory concerns. The second argument of `add` names the
function that runs the command, as "module.function" within `memd.cli`.
"""

from memd.cli.arguments.common import Commands, add_scope, complete_with_folders


def add_commands(commands: Commands) -> None:
    """Add the commands for agents, for programs that use HTTP, and for paired machines."""
    _add_agent_commands(commands)
    _add_http_commands(commands)
    _add_peer_commands(commands)


def _add_agent_commands(commands: Commands) -> None:
    for name, summary in (
        ("connect", "give an agent memd's hook and MCP server"),
        ("disconnect", "take memd out of an agent's settings"),
    ):
        parser = commands.add(name, f"connect.{name}", summary, json=False)
        parser.add_argument(
            "agents",
            nargs="*",
            metavar="AGENT",
            help="claude, codex, gemini, opencode, copilot, pi or cursor; by default, all that are found",
        )
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    parser = commands.add("mcp", "mcp.run", "serve the memory tools over stdio, for an MCP client", json=False)
    add_scope(parser, "by default, the current folder's", "whose memory, if not yours")
    parser.add_argument(
        "--hooked",
        nargs="?",
        const="",
        metavar="AGENT",
        help="tell the model that a hook recalls, unless AGENT cannot run its hook, and that turns are saved",
    )
    parser.add_argument("--plugin", action="store_true", help="offer nothing if AGENT's settings have the server too")
    parser.add_argument("--watched", action="store_true", help="tell the model to recall, and that turns are saved")

    # It is declared only for its help: `memd.cli.main` runs the hook without the parser.
    parser = commands.add("hook", None, "read an agent's hook event, and print recall for it", json=False)
    parser.epilog = "The event comes on standard input. It always exits 0."
    parser.add_argument("agent", metavar="AGENT", help="one of those that `memd connect` takes")


def _add_http_commands(commands: Commands) -> None:
    parser = commands.add("http", "http.run", "turn serving over HTTP on or off", json=False)
    parser.add_argument("state", choices=["on", "off"], help="it is written to config.toml")
    parser.add_argument("--port", type=int, metavar="N", help="the port on 127.0.0.1 (7433)")

    actions = commands.add_with_actions("token", "give a program access over HTTP")
    parser = actions.add("create", "tokens.create", "make a token, and show it this once")
    parser.add_argument("name", nargs="?", metavar="NAME", help="what to list and revoke it by")
    parser.add_argument(
        "--actor", action="append", help="whom it may reach, by default you; * matches any but you; repeatable"
    )
    complete_with_folders(
        parser.add_argument(
            "--project", action="append", help="a project that it may reach, by default all; repeatable"
        )
    )
    parser.add_argument(
        "--permission", action="append", metavar="LIST", help="of read, write, forget and admin; by default read,write"
    )
    parser.add_argument("--shared", action="append", metavar="ACTOR", help="an actor that it may only read; repeatable")
    actions.add("list", "tokens.list_tokens", "list the tokens")
    parser = actions.add("revoke", "tokens.revoke", "end a token's access")
    parser.add_argument("name", metavar="NAME", help="its name, or the token itself")


def _add_peer_commands(commands: Commands) -> None:
    parser = commands.add("pair", "peers.pair", "print an invite for another machine of yours, or join with one")
    parser.add_argument("invite", nargs="*", metavar="INVITE", help="what `memd pair` printed on the other machine")
    parser.add_argument("--address", metavar="HOST[:PORT]", help="where that machine is, if it is not found")

    parser = commands.add("peers", "peers.list_peers", "list the paired machines")
    parser.add_argument("peer", nargs="?", metavar="PEER", help="with --address: its name or id")
    parser.add_argument("--address", metavar="HOST[:PORT]", help="where to try it first; empty to drop that")

    parser = commands.add("unpair", "peers.unpair", "end a machine's access")
    parser.epilog = "That holds here at once, and on your other machines as each is reached."
    parser.add_argument("peer", metavar="PEER", help="its name or id")
