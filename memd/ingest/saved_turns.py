"""Store messages that a caller hands over with `turns.save`, because no transcript holds them."""

from functools import partial

from memd.errors import Invalid
from memd.ingest import tool_calls
from memd.ingest.attribution import Attribution
from memd.ingest.intake import Admitted, Intake, Route, confinement
from memd.ingest.session import Origin, Session
from memd.model.messages import NO_PROJECT, SessionRow
from memd.protocol import MAX_NAME_CHARS, MAX_TURNS, SaveTurnsParams, Turn
from memd.runtime.grouping import GroupedJob
from memd.store import session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.system import times

DEFAULT_AGENT = "api"


class TurnSaver:
    """Cleans and redacts a caller's messages as a transcript's would be, and passes them to the intake."""

    def __init__(self, db: Database, intake: Intake) -> None:
        self._db = db
        self._intake = intake
        self._store: GroupedJob[Admitted, dict[int, StoredSession]] = GroupedJob(
            partial(intake.store, route=Route.TURNS)
        )
        """A transaction takes 15 ms however little it writes, so callers who wait at once share one."""

    def save(self, params: SaveTurnsParams) -> StoredSession:
        """Store the messages, and return their session. Raise Invalid if it is new and no message was kept."""
        row = _session_row(params)
        admitted = self._intake.admit([row], Route.TURNS, confined_to=confinement(params))
        merged = self._store.run(admitted) if admitted[0].messages else {}
        stored = merged.get(row.id) or session_reads.session_by_id(self._db, row.id)
        if not stored:
            raise Invalid(
                "Nothing was saved: every message is blank, past the age limit, or covered by a forget or a pause."
            )
        return stored


def _session_row(params: SaveTurnsParams) -> SessionRow:
    if not 1 <= len(params["messages"]) <= MAX_TURNS:
        raise Invalid(f"messages must hold from 1 to {MAX_TURNS:,} messages.")
    agent = (params.get("agent") or DEFAULT_AGENT).lower()
    actor = params.get("actor")
    now = times.now()
    session = Session(agent, Attribution.named_for(actor) if actor else Attribution(), params["session"], time=now)
    session.cwd = params.get("project")
    if not session.cwd and params.get("written_in"):
        session.cwd = params.get("written_in")
        session.project = NO_PROJECT
    for number, turn in enumerate(params["messages"]):
        given_time = turn.get("time")
        # Messages without a time are a microsecond apart, which keeps their order.
        time = now + number if given_time is None else times.parse_timestamp(given_time)
        if time is None:
            raise Invalid(f"messages[{number}].time is not an ISO 8601 time.")
        if len(turn.get("native_id") or "") > MAX_NAME_CHARS:
            raise Invalid(f"messages[{number}].native_id is longer than {MAX_NAME_CHARS:,} characters.")
        origin = Origin(native_id=turn.get("native_id"), time=times.iso(time), copy=params.get("copy", False))
        if turn["role"] != "tool" and (turn.get("tool") or turn.get("call") or turn.get("failed")):
            raise Invalid(f"messages[{number}] has tool, call or failed, so its role must be 'tool'.")
        _add(session, turn, origin, scripted=params.get("scripted", False))
    return session.row()


def _add(session: Session, turn: Turn, origin: Origin, *, scripted: bool) -> None:
    call = turn.get("call")
    if tool := turn.get("tool"):
        session.add_call(tool, turn["text"], call=call, **origin)
    elif call or turn.get("failed"):
        output = tool_calls.parse_arguments(turn["text"])  # JSON is stored as a transcript's would be.
        session.add_result(output, call=call, outcome="failed" if turn.get("failed") else None, **origin)
    else:
        session.add(turn["role"], turn["text"], scripted=scripted, **origin)
