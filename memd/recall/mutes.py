"""Mute what agents are not to be told, list what is muted, and bring it back.

A mute's *item* is the hash of a lesson, a command, a message or an open item. Its words are not stored, but found again
in the experience. An *actor* is the person whose agents are meant, and a *piece* is an episode with its session.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from memd import protocol
from memd.errors import QUOTED_CHARS, Invalid, NotFound
from memd.experience.index import ExperienceIndex
from memd.memories.project_names import ProjectNames
from memd.model.ids import make_id, show_id
from memd.model.mutes import command_item, lesson_item, message_item, open_item
from memd.protocol import OWNER, MuteKind
from memd.recall.advice import describe_lesson
from memd.recall.experience import Experience
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.store import message_reads, mutes, session_reads
from memd.store.database import Database
from memd.store.mutes import MuteRow
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times
from memd.text import work_facts
from memd.text.clean import one_line

_MESSAGE_CHARS = 400


class _Words(NamedTuple):
    kind: MuteKind
    text: str


class Mutes:
    """Changes the mutes. They take effect through each call's scope, which `ScopeResolver` makes."""

    def __init__(
        self,
        db: Database,
        index: ExperienceIndex,
        experience: Experience,
        *,
        scopes: ScopeResolver,
        projects: ProjectNames,
    ) -> None:
        self._db = db
        self._index = index
        self._experience = experience
        self._scopes = scopes
        self._projects = projects

    def add(self, params: protocol.AddMuteParams) -> protocol.MuteId:
        """Mute one lesson, command, message or open item. Raise NotFound if the call's scope has no such thing."""
        given = [name for name in ("lesson", "command", "message") if params.get(name)]
        if len(given) != 1 or (params.get("open_item") and given != ["message"]):
            raise Invalid("Give one of lesson, command and message. An open_item goes with its episode's message.")
        actor = params.get("actor") or OWNER
        scope = self._unmuted_scope(actor, params.get("project"), confined=params.get("confined", False))
        project = scope.sessions.project
        message_id = 0
        if name := params.get("message"):
            message, session = self._find_message(name, scope)
            message_id = message.id
            project = session.project
            item = self._item_of_message(message, params.get("open_item"), scope)
        else:
            item = self._item_of_habit(params.get("lesson"), params.get("command"), scope)
        earlier = [row.id for row in self._rows({"actor": actor, "project": project}) if row.item == item]
        row = MuteRow(
            id=earlier[0] if earlier else secrets.randbits(64),
            actor=make_id(actor),
            project=make_id(project) if project else 0,
            item=item,
            message=message_id,
            is_muted=True,
            time=times.now(),
        )
        mutes.save(self._db, [row])
        return protocol.MuteId(id=show_id(row.id))

    def update(self, params: protocol.UpdateMuteParams) -> protocol.MuteId:
        """Lift a mute, or renew one that was lifted."""
        for row in self._rows(params):
            if show_id(row.id) == params["id"]:
                mutes.save(self._db, [replace(row, is_muted=params["muted"], time=max(times.now(), row.time + 1))])
                return protocol.MuteId(id=params["id"])
        raise NotFound(f"There is no mute {params['id'][:QUOTED_CHARS]!r}.")

    def listing(self, params: protocol.MuteScope) -> protocol.MuteList:
        """Return what is muted, the latest first. What would not be told anyway, as a lapsed lesson, is left out."""
        actors = {make_id(actor): actor for actor in session_reads.distinct_values(self._db, "actor")}
        projects = self._projects_by_hash()
        rows_by_place = defaultdict(list)
        for row in self._rows(params):
            if row.is_muted and row.actor in actors and row.project in projects:
                rows_by_place[actors[row.actor], projects[row.project]].append(row)
        found = []
        for (actor, project), rows in rows_by_place.items():
            scope = self._unmuted_scope(actor, project, confined=params.get("confined", False))
            words = dict(self._habits(scope)) if project else {}
            for message_id in {row.message for row in rows if row.message}:
                words.update(self._items_from(message_id, scope))
            found += [(row, words[row.item], actor, project) for row in rows if row.item in words]
        found.sort(key=lambda entry: -entry[0].time)
        return protocol.MuteList(mutes=[_describe(*entry) for entry in found])

    def prune(self) -> None:
        """Erase the mutes of what the store no longer holds."""
        rows = mutes.load(self._db)
        if not rows:
            return
        seq = self._db.seq
        self._index.wait_for(seq)
        message_keys = message_reads.keys_of(self._db, {row.message for row in rows})
        held = self._held_items({row.actor for row in rows}, {key: id for id, key in message_keys.items()})
        if self._index.last_seq < seq:  # Another forget has begun, and its purge will come here again.
            return
        projects = self._projects_by_hash()

        def is_held(row: MuteRow) -> bool:
            if row.item == message_item(row.message):
                return row.message in message_keys
            return row.project in projects and (row.actor, row.item) in held

        mutes.erase(self._db, [row for row in rows if not is_held(row)])

    def _rows(self, params: protocol.MuteScope) -> list[MuteRow]:
        """Return the rows of a call's actor and project, as far as it names them."""
        rows = mutes.load(self._db)
        if actor := params.get("actor"):
            rows = [row for row in rows if row.actor == make_id(actor)]
        filters = protocol.Filters(project=params.get("project"), actor=actor, confined=params.get("confined", False))
        if project := self._scopes.resolve(filters).sessions.project:
            hashes = set(map(make_id, self._projects.names_of(project)))
            rows = [row for row in rows if row.project in hashes]
        return rows

    def _unmuted_scope(self, actor: str, project: str | None, *, confined: bool) -> Scope:
        scope = self._scopes.resolve(protocol.Filters(actor=actor, project=project, confined=confined))
        return replace(scope, muted=frozenset())

    def _projects_by_hash(self) -> dict[int, str | None]:
        """Return each project under the hash of each name that it has had."""
        by_hash: dict[int, str | None] = {0: None}
        for project in self._projects.known():
            by_hash |= {make_id(name): project for name in self._projects.names_of(project)}
        return by_hash

    def _find_message(self, name: str, scope: Scope) -> tuple[StoredMessage, StoredSession]:
        """Return a message and the first session that holds it. Raise NotFound unless it is in scope."""
        key = message_reads.find_message(self._db, name)
        holders = session_reads.sessions(self._db, [session for session, _ in message_reads.places_of(self._db, [key])])
        in_scope = [session for session in holders.values() if scope.sessions.admits(session)]
        if not in_scope or key in scope.hidden.messages:
            raise NotFound(f"There is no message {name!r}.")
        (message,) = message_reads.messages(self._db, [key])
        return message, min(in_scope, key=StoredSession.seniority)

    def _item_of_message(self, message: StoredMessage, open_text: str | None, scope: Scope) -> int:
        if not open_text:
            return message_item(message.id)
        if open_text not in self._left_open(message, scope):
            raise NotFound("That message's episode has no such open item.")
        return open_item(message.id, open_text)

    def _item_of_habit(self, failed: str | None, command: str | None, scope: Scope) -> int:
        """Return the item of the lesson with this *failed* command, or else of the *command* that works."""
        if not scope.sessions.project:
            raise Invalid("A lesson or a command needs its project.")
        view = self._experience.within(scope)
        if failed:
            items = [lesson_item(*lesson.pattern) for lesson in view.lessons.frequent(1) if lesson.failed == failed]
        else:
            items = [command_item(usual.family) for usual in view.commands if usual.command == command]
        if not items:
            noun = "lesson" if failed else "command"
            raise NotFound(f"This project has no {noun} {(failed or command or '')[:QUOTED_CHARS]!r}.")
        return items[0]

    def _habits(self, scope: Scope) -> Iterator[tuple[int, _Words]]:
        """Yield the item and the words of each lesson and command of the scope's project."""
        view = self._experience.within(scope)
        for lesson in view.lessons.frequent(1):
            yield lesson_item(*lesson.pattern), _Words("lesson", work_facts.lesson_text(describe_lesson(lesson)))
        for usual in reversed(view.commands):  # Of one family, the most usual comes last, and so is the one shown.
            yield command_item(usual.family), _Words("command", usual.command)

    def _items_from(self, message_id: int, scope: Scope) -> Iterator[tuple[int, _Words]]:
        """Yield the item and the words of a message, and of each thing that its episode left open."""
        try:
            message, _ = self._find_message(show_id(message_id), scope)
        except NotFound:
            return
        yield message_item(message_id), _Words("message", one_line(message.text, _MESSAGE_CHARS))
        for text in self._left_open(message, scope):
            yield open_item(message_id, text), _Words("open_item", text)

    def _left_open(self, request: StoredMessage, scope: Scope) -> list[str]:
        piece = self._experience.within(scope).history.piece_of(request.key)
        return piece.episode.open_items if piece and piece.episode.request == request.key else []

    def _held_items(self, actors: set[int], request_ids: dict[int, int]) -> set[tuple[int, int]]:
        """Return the hashes of each actor and item that these actors' sessions show: mistakes, commands and open items.

        Args:
            request_ids: By key, the ids of the requests whose open items are wanted.
        """
        held: set[tuple[int, int]] = set()
        for work in self._index.sessions().values():
            actor = make_id(work.session.actor)
            for episode in work.episodes() if actor in actors else []:
                held.update((actor, lesson_item(*mistake.pattern)) for mistake in episode.mistakes)
                held.update((actor, command_item(run.family)) for run in episode.runs)
                if request_id := request_ids.get(episode.request):
                    held.update((actor, open_item(request_id, text)) for text in episode.open_items)
        return held


def _describe(row: MuteRow, words: _Words, actor: str, project: str | None) -> protocol.Mute:
    return protocol.Mute(
        id=show_id(row.id), kind=words.kind, text=words.text, actor=actor, project=project, time=times.iso(row.time)
    )
