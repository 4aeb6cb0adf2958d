"""Every operation of the socket, declared once. The server validates against it, and a test holds the docs to it."""

from typing import NamedTuple

from memd.protocol.params import *
from memd.protocol.records import *

OWNER = "owner"
"""The actor who owns this machine. A call that names no actor acts for them."""

MAX_REQUEST_BYTES = 16 * 2**20
MAX_NESTING = 100
MAX_VALUES = 500_000
MAX_CONNECTIONS = 128
MAX_QUERY_CHARS = 10_000
MAX_NAME_CHARS = 4096
MAX_MEMORY_CHARS = 16_000
MAX_RESULTS = 1000
MAX_BUDGET = 100_000
EXPORT_FORMAT = 1


class Operation(NamedTuple):
    params: type
    result: type
    summary: str


OPERATIONS = {
    "status": Operation(NoParams, Status, "Counts, pending work and problems."),
    "settle": Operation(SettleParams, Status, "Look at every source now, and wait until all of it is indexed."),
    "reindex": Operation(ReindexParams, Status, "Rebuild the indexes from the store, and read every file again."),
    "pause": Operation(NoParams, Status, "Record nothing that is said from now on."),
    "unpause": Operation(NoParams, Status, "Record again. What was said in between stays out."),
    "backup": Operation(BackupParams, Backup, "Write a consistent copy of the store."),
    "restore": Operation(BackupParams, Restored, "Add what a backup holds, less what has been forgotten."),
    "doctor": Operation(NoParams, Checkup, "Check everything, and change nothing."),
    "subscribe": Operation(NoParams, Done, "Send a `changed` notification on this connection after each change."),
    "usage": Operation(NoParams, Usage, "Disk use, and the messages of each day and agent."),
    "names": Operation(NoParams, Names, "The agents, projects and actors that can be filtered by."),
    "projects.find": Operation(Project, Project, "The project that a folder or a name stands for."),
    "sources.list": Operation(NoParams, Sources, "The folders that are searched for sessions."),
    "sources.add": Operation(AddSourceParams, Source, "Watch a folder for every known kind of session."),
    "sources.remove": Operation(PathParams, Sources, "Stop watching an added folder. Its history stays."),
    "search": Operation(SearchParams, Found, "Find messages by word and by meaning."),
    "recent": Operation(RecentParams, Recent, "The last thing said in each of the latest sessions."),
    "sessions.list": Operation(ListSessionsParams, SessionPage, "Sessions, newest first."),
    "sessions.get": Operation(GetSessionParams, MessagePage, "A session's messages, in order."),
    "sessions.resume": Operation(IdParams, Resumption, "The command that resumes a session in its own agent."),
    "turns.save": Operation(SaveTurnsParams, Saved, "Store messages that no transcript holds."),
    "memories.add": Operation(AddMemoryParams, Added, "Write a memory, or a new value for one."),
    "memories.list": Operation(
        ListMemoriesParams, MemoryPage, "Memories, newest first or by how well they fit a query."
    ),
    "memories.get": Operation(OwnedParams, Sourced, "A memory, with the messages that it cites."),
    "memories.update": Operation(UpdateMemoryParams, Memory, "Add a revision to a memory."),
    "memories.keep": Operation(RevisionParams, Memory, "Approve one of a memory's revisions, and show that one."),
    "memories.undo": Operation(UndoParams, Memory, "Put a memory back just as it was."),
    "memories.learned": Operation(LearnedParams, LearnedList, "The memories that came of one project."),
    "memories.history": Operation(IdParams, History, "A memory's revisions, oldest first."),
    "context": Operation(ContextParams, Context, "The text for an agent's prompt."),
    "recall.offer": Operation(OfferParams, Offer, "Context for a running session, less what it has been given."),
    "recall.confirm": Operation(ConfirmParams, Done, "Note that an offer has reached its session."),
    "recall.list": Operation(ListInjectionsParams, Injections, "What sessions have been given, the latest first."),
    "records.put": Operation(PutParams, Count, "Hold a framework's raw entries, and index what they say."),
    "records.get": Operation(GetEntriesParams, EntryPage, "A key's entries, as they were given."),
    "records.list": Operation(ListKeysParams, KeyPage, "The keys that hold entries."),
    "records.actors": Operation(ListActorsParams, Actors, "The actors who have keys in a space."),
    "records.delete": Operation(DeleteParams, Count, "Drop raw entries. Their messages stay."),
    "handoff": Operation(HandoffParams, Handoff, "What a fresh session needs to carry on this one."),
    "forget": Operation(ForgetParams, Forgotten, "Erase something for good."),
    "tokens.create": Operation(CreateTokenParams, NewToken, "Make a token for HTTP. It is shown only now."),
    "tokens.list": Operation(NoParams, Tokens, "The tokens, and what each may do."),
    "tokens.revoke": Operation(NameParams, Tokens, "End a token's access at once."),
    "peers.invite": Operation(InviteParams, Invitation, "Make an invite with which one other machine can pair."),
    "peers.join": Operation(JoinParams, Peer, "Pair with the machine that made an invite."),
    "peers.list": Operation(NoParams, Peers, "The paired machines, and what is pending for each."),
    "peers.update": Operation(UpdatePeerParams, Peer, "Set or drop the address at which a peer is tried first."),
    "peers.remove": Operation(PeerParams, Peers, "Unpair a machine, here at once and on each peer that is reached."),
    "export": Operation(ExportParams, ExportPage, "All that is stored, a page at a time."),
    "import": Operation(ImportParams, Imported, "Store rows of an export, or notes from elsewhere."),
}
