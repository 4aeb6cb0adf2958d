"""Every method of the protocol, declared once. `memd.api.dispatch` checks each call against this table.

An actor is the person whom a session or memory concerns, and the owner is the machine's user. A grant is the actors,
projects and permissions that a token gives access to.
"""

from enum import Enum, auto
from typing import NamedTuple

from memd.protocol import curation_params, experience_params, params, records
from memd.protocol.records import Permission


class Reach(Enum):
    """The least that a token's grant must cover for a method to be called with it."""

    PROJECT = auto()
    """One project of one actor. The method can be kept within that."""
    ACTOR = auto()
    """All projects of one actor."""
    OWNER = auto()
    """All projects of the owner. The method tells of the machine, but shows nothing that another actor said."""
    EVERYTHING = auto()
    """All projects of all actors."""


class Access(NamedTuple):
    """What a token needs in order to call a method. The owner's socket may call them all."""

    permission: Permission | None
    """None if no permission is needed, as for a look-up that both reading and writing rely on."""
    reach: Reach


class Operation(NamedTuple):
    """One method: the types of its parameters and its result, who may call it, and its line in the manual."""

    params: type
    result: type
    access: Access
    summary: str


_READ = Access("read", Reach.PROJECT)
_WRITE = Access("write", Reach.PROJECT)
_ADMIN = Access("admin", Reach.EVERYTHING)

OPERATIONS = {
    "status": Operation(
        params.StatusParams, records.Status, Access("read", Reach.OWNER), "Counts, pending work and problems."
    ),
    "settle": Operation(
        params.SettleParams,
        records.Status,
        Access("read", Reach.OWNER),
        "Look at every source now, and wait until all of it is indexed and distilled.",
    ),
    "reindex": Operation(
        params.ReindexParams, records.Status, _ADMIN, "Rebuild the indexes from the store, and read every file again."
    ),
    "pause": Operation(
        params.NoParams,
        records.Status,
        _ADMIN,
        "Record nothing from now on. `turns.save`, `records.put` and an agent's `memories.add` are then `denied`.",
    ),
    "unpause": Operation(params.NoParams, records.Status, _ADMIN, "Record again. What was said in between stays out."),
    "backup": Operation(params.BackupParams, records.Backup, _ADMIN, "Write a consistent copy of the store."),
    "restore": Operation(
        params.BackupParams, records.Restored, _ADMIN, "Add what a backup holds, less what has been forgotten."
    ),
    "doctor": Operation(
        params.NoParams,
        records.Checkup,
        Access("read", Reach.EVERYTHING),
        "Check everything, and change nothing. Unlike `memd doctor`, it runs no hook.",
    ),
    "subscribe": Operation(
        params.NoParams,
        records.Done,
        Access("read", Reach.OWNER),
        "Send a `changed` notification on this connection after each change.",
    ),
    "usage": Operation(
        params.NoParams, records.Usage, Access("read", Reach.OWNER), "Disk use, and the messages of each day and agent."
    ),
    "names": Operation(
        params.NoParams,
        records.Names,
        Access("read", Reach.EVERYTHING),
        "The agents, projects and actors that can be filtered by, the most recently active first.",
    ),
    "projects.find": Operation(
        records.Project, records.Project, Access(None, Reach.PROJECT), "The project that a folder or a name stands for."
    ),
    "projects.list": Operation(
        params.NoParams, records.Projects, Access("read", Reach.EVERYTHING), "The projects, each with its folders."
    ),
    "projects.merge": Operation(records.Merge, records.Projects, _ADMIN, "Make one project part of another."),
    "projects.split": Operation(records.Project, records.Projects, _ADMIN, "Make a folder a project of its own."),
    "sources.list": Operation(
        params.NoParams, records.Sources, Access("read", Reach.OWNER), "The folders that are searched for sessions."
    ),
    "sources.add": Operation(
        params.AddSourceParams, records.Source, _ADMIN, "Watch a folder for every known kind of session."
    ),
    "sources.remove": Operation(
        params.PathParams, records.Sources, _ADMIN, "Stop watching an added folder. Its history stays."
    ),
    "search": Operation(params.SearchParams, records.Found, _READ, "Find messages by word and by meaning."),
    "recent": Operation(
        params.RecentParams, records.Recent, _READ, "The last thing said in each of the latest sessions."
    ),
    "sessions.list": Operation(params.ListSessionsParams, records.SessionPage, _READ, "Sessions, newest first."),
    "sessions.get": Operation(params.GetSessionParams, records.MessagePage, _READ, "A session's messages, in order."),
    "sessions.resume": Operation(
        params.IdParams,
        records.Resumption,
        Access("read", Reach.EVERYTHING),
        "The command that resumes a session in its own agent. The daemon runs nothing.",
    ),
    "turns.save": Operation(params.SaveTurnsParams, records.Saved, _WRITE, "Store messages that no transcript holds."),
    "memories.add": Operation(params.AddMemoryParams, records.Added, _WRITE, "Write a memory, or a new value for one."),
    "memories.list": Operation(
        params.ListMemoriesParams, records.MemoryPage, _READ, "Memories, newest first or by how well they fit a query."
    ),
    "memories.get": Operation(
        params.OwnedParams,
        records.Sourced,
        Access(None, Reach.PROJECT),
        "A memory, with the latest 20 messages that it cites.",
    ),
    "memories.update": Operation(params.UpdateMemoryParams, records.Memory, _WRITE, "Add a revision to a memory."),
    "memories.batch": Operation(
        params.MemoryBatchParams, records.BatchResults, _WRITE, "Write and edit many memories in one transaction."
    ),
    "memories.keep": Operation(
        params.RevisionParams, records.Memory, _WRITE, "Approve one of a memory's revisions, and show that one."
    ),
    "memories.undo": Operation(params.UndoParams, records.Memory, _WRITE, "Put a memory back just as it was."),
    "memories.learned": Operation(
        params.LearnedParams, records.LearnedList, _READ, "The memories that came of one project."
    ),
    "memories.history": Operation(
        params.MemoryIdParams, records.History, _READ, "A memory's revisions, oldest first and the shown one last."
    ),
    "memories.copy": Operation(
        curation_params.CopyMemoriesParams, records.Copied, _ADMIN, "Copy memories into an AGENTS.md or a CLAUDE.md."
    ),
    "mutes.add": Operation(
        curation_params.AddMuteParams, records.MuteId, _WRITE, "Keep a lesson, a command or a message from agents."
    ),
    "mutes.list": Operation(curation_params.MuteScope, records.MuteList, _READ, "What is muted, the latest first."),
    "mutes.update": Operation(curation_params.UpdateMuteParams, records.MuteId, _WRITE, "Lift a mute, or renew it."),
    "context": Operation(params.ContextParams, records.Context, _READ, "The text for an agent's prompt."),
    "distill.plan": Operation(
        records.DistillPlanParams, records.DistillPlan, _ADMIN, "What would be sent to the language model, and where."
    ),
    "distill.next": Operation(
        records.DistillParams, records.Distilled, _ADMIN, "Have the language model read the next part of a session."
    ),
    "distill.withdraw": Operation(
        records.WithdrawParams, records.Count, _ADMIN, "Take back the memories that a language model has written."
    ),
    "model.wake": Operation(
        params.WakeParams, records.Waking, Access("read", Reach.OWNER), "Load the model if it is resting."
    ),
    "recall.offer": Operation(
        params.OfferParams,
        records.Offer,
        _READ,
        "Context for a running session, less what it has been given.",
    ),
    "recall.confirm": Operation(
        params.ConfirmParams, records.Done, _READ, "Note that an offer has reached its session."
    ),
    "recall.list": Operation(
        params.ListInjectionsParams,
        records.Injections,
        Access("read", Reach.ACTOR),
        "What sessions have been given, the latest first.",
    ),
    "records.put": Operation(
        params.PutParams, records.Count, _WRITE, "Hold a framework's raw entries, and index what they say."
    ),
    "records.get": Operation(params.GetEntriesParams, records.EntryPage, _READ, "A key's entries, as they were given."),
    "records.list": Operation(params.ListKeysParams, records.KeyPage, _READ, "The keys that hold entries."),
    "records.actors": Operation(params.ListActorsParams, records.Actors, _READ, "The actors who have keys in a space."),
    "records.delete": Operation(params.DeleteParams, records.Count, _WRITE, "Drop raw entries. Their messages stay."),
    "handoff": Operation(
        params.HandoffParams, records.Handoff, _READ, "What a fresh session needs to carry on this one."
    ),
    "episodes": Operation(
        experience_params.EpisodesParams, records.EpisodePage, _READ, "Requests, each with what came of it."
    ),
    "episodes.get": Operation(
        experience_params.GetEpisodeParams, records.EpisodeDetails, _READ, "An episode's request, outcome and edits."
    ),
    "commands": Operation(
        experience_params.CommandsParams,
        records.Commands,
        _READ,
        "What has worked to build, test, lint and run, the best first.",
    ),
    "lessons": Operation(
        experience_params.LessonsParams, records.Lessons, _READ, "The mistakes to expect in a project, with remedies."
    ),
    "advice": Operation(
        experience_params.AdviceParams, records.Advice, _READ, "What worked instead of a command that was wrong."
    ),
    "fix": Operation(experience_params.FixParams, records.Fix, _READ, "When an error was seen, and what ended it."),
    "forget": Operation(
        params.ForgetParams, records.Forgotten, Access("forget", Reach.PROJECT), "Erase something for good."
    ),
    "tokens.create": Operation(
        params.CreateTokenParams, records.NewToken, _ADMIN, "Make a token for HTTP. It is shown only now."
    ),
    "tokens.list": Operation(params.NoParams, records.Tokens, _ADMIN, "The tokens, and what each may do."),
    "tokens.revoke": Operation(params.NameParams, records.Tokens, _ADMIN, "End a token's access at once."),
    "peers.invite": Operation(
        params.InviteParams, records.Invitation, _ADMIN, "Make an invite with which one other machine can pair."
    ),
    "peers.join": Operation(params.JoinParams, records.Peer, _ADMIN, "Pair with the machine that made an invite."),
    "peers.list": Operation(
        params.NoParams, records.Peers, _ADMIN, "The paired machines, and what is pending for each."
    ),
    "peers.update": Operation(
        params.UpdatePeerParams, records.Peer, _ADMIN, "Set or drop the address at which a peer is tried first."
    ),
    "peers.remove": Operation(
        params.PeerParams, records.Peers, _ADMIN, "Unpair a machine, here at once and on each peer that is reached."
    ),
    "export": Operation(
        params.ExportParams,
        records.ExportPage,
        Access("read", Reach.EVERYTHING),
        "All that is stored, a page at a time.",
    ),
    "import": Operation(
        params.ImportParams, records.Imported, _ADMIN, "Store rows of an export, or notes from elsewhere."
    ),
}
