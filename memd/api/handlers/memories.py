"""The handlers that write, list and read memories."""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles, handles_several
from memd.memories.editor import MemoryEditor
from memd.memories.repository import MemoryRepository
from memd.recall.memories import MemoryReader


@handles("memories.add")
def add(params: protocol.AddMemoryParams, editor: MemoryEditor) -> protocol.Added:
    """Write a memory, or a new value for one."""
    return editor.add(params)


@handles("memories.update")
def update(params: protocol.UpdateMemoryParams, editor: MemoryEditor) -> protocol.Memory:
    """Change some fields of a memory, by adding a revision."""
    return editor.update(params)


@handles_several("memories.batch")
def batch(calls: list[protocol.MemoryBatchParams], editor: MemoryEditor) -> list[protocol.BatchResults]:
    """Write and edit many memories in one transaction."""
    return [protocol.BatchResults(results=results) for results in editor.apply_batches(calls)]


@handles("memories.keep")
def keep(params: protocol.RevisionParams, editor: MemoryEditor) -> protocol.Memory:
    """Approve one of a memory's revisions, and show that one."""
    return editor.keep(params["id"], params["revision"])


@handles("memories.undo")
def undo(params: protocol.UndoParams, editor: MemoryEditor) -> protocol.Memory:
    """Put a memory back as it was in an earlier revision."""
    return editor.undo(params["id"], params["revision"], params["to"])


@handles("memories.list")
def list_memories(params: protocol.ListMemoriesParams, pipeline: Pipeline, reader: MemoryReader) -> protocol.MemoryPage:
    """Return a page of memories, newest first or by how well they fit a query."""
    pipeline.await_saved(params.get("actor"))
    return reader.page(params)


@handles("memories.get")
def get(params: protocol.OwnedParams, reader: MemoryReader) -> protocol.Sourced:
    """Return a memory with the messages that it cites."""
    return reader.with_evidence(params["id"], params.get("actor"))


@handles_several("memories.learned")
def learned(
    calls: list[protocol.LearnedParams], pipeline: Pipeline, reader: MemoryReader, repository: MemoryRepository
) -> list[protocol.LearnedList]:
    """Return the memories that belong to a project or were said in it, or else those that hold in all projects."""
    pipeline.await_saved(calls[0].get("actor") if len(calls) == 1 else None)
    answered = zip(calls, reader.learned_in(calls), strict=True)
    return [_learned_list(params, found, repository) for params, found in answered]


def _learned_list(
    params: protocol.LearnedParams, found: list[protocol.Learned], repository: MemoryRepository
) -> protocol.LearnedList:
    if params["project"]:
        return protocol.LearnedList(memories=found)
    written_in = {}
    with repository.reading() as memories:
        for memory_id in (each["memory"]["id"] for each in found):
            memory = memories.by_id.get(int(memory_id, 16))
            if memory and memory.current.written_in:
                written_in[memory_id] = memory.current.written_in
    return protocol.LearnedList(memories=found, written_in=written_in)


@handles("memories.history")
def history(params: protocol.MemoryIdParams, reader: MemoryReader) -> protocol.History:
    """Return a memory's revisions, oldest first."""
    return protocol.History(revisions=reader.history(params["id"]))
