"""The handlers by which a person changes what agents are told: mutes, and copying memories to a project's file."""

from memd import protocol
from memd.api.registry import handles
from memd.recall.memory_copier import MemoryCopier
from memd.recall.mutes import Mutes


@handles("mutes.add")
def add_mute(params: protocol.AddMuteParams, mutes: Mutes) -> protocol.MuteId:
    """Keep a lesson, a command, a message or an open item from agents."""
    return mutes.add(params)


@handles("mutes.list")
def list_mutes(params: protocol.MuteScope, mutes: Mutes) -> protocol.MuteList:
    """Return what is muted."""
    return mutes.listing(params)


@handles("mutes.update")
def update_mute(params: protocol.UpdateMuteParams, mutes: Mutes) -> protocol.MuteId:
    """Lift a mute, or renew it."""
    return mutes.update(params)


@handles("memories.copy")
def copy_memories(params: protocol.CopyMemoriesParams, copier: MemoryCopier) -> protocol.Copied:
    """Return the diff that puts memories into a project's AGENTS.md or CLAUDE.md, and given its digest, apply it."""
    return copier.copy(params)
