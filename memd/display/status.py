"""Put parts of the daemon's status into words: the embedding model, the agents' connections and a peer's backlog.

An agent (an AI tool) is *connected* if it can run memd's MCP server and, if it supports hooks, memd's hook. A
*peer* is another machine that this one syncs with.
"""

from __future__ import annotations

from memd.display.text import pluralize

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Connection, Model, Peer

# By whether the agent has memd's hook, and whether it has its MCP server. None stands for an agent that takes no hook.
_CONNECTION_LABELS = {
    (True, True): "connected",
    (True, False): "hook only",
    (False, True): "MCP only",
    (False, False): "not connected",
    (None, True): "connected",
    (None, False): "not connected",
}


def describe_model(model: Model) -> str:
    """Say what state the embedding model is in, and what that means for search."""
    if model["state"] == "off" and model["detail"]:
        return f"off, so search is by keyword only: {model['detail']}"
    descriptions = {
        "off": "off, so search is by keyword only",
        "loading": f"loading {model['name']}",
        "downloading": f"downloading {model['name']}, {model['detail']}",
        "ready": model["name"],
        "unavailable": f"{model['detail']}; search is by keyword only, and memd will try again",
    }
    return descriptions[model["state"]]


def describe_connections(connections: list[Connection]) -> str:
    """Say how far each installed agent is connected to memd, and how to connect them if any is not fully."""
    found = [connection for connection in connections if connection["found"]]
    summary = ", ".join(f"{connection['agent']} {_label(connection)}" for connection in found) or "none found"
    if any(connection["problem"] for connection in found):
        return f"{summary}. To see why: memd doctor"
    if any(_label(connection) != "connected" for connection in found):
        return f"{summary}. To connect: memd connect"
    return summary


def _label(connection: Connection) -> str:
    label = _CONNECTION_LABELS[connection["hook"], connection["mcp"]]
    return "lacks some hooks" if label == "connected" and connection["problem"] else label


def describe_backlog(peer: Peer) -> str:
    """Say how many changes are yet to be exchanged with a paired machine."""
    parts = []
    if peer["to_send"]:
        parts.append(f"{pluralize(peer['to_send'], 'change')} to send")
    if peer["to_receive"]:
        parts.append(f"{pluralize(peer['to_receive'], 'change')} to receive")
    return ", ".join(parts) or "up to date"
