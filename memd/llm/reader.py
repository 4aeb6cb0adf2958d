"""Have the person's language model read sessions: on request, and new ones in the background under a daily cap.

A session is quiet once nothing has been said in it for a while. Times are microseconds since the epoch.
"""

import threading
import time
from collections import Counter
from collections.abc import Mapping
from datetime import date

from memd import protocol
from memd.errors import Conflict, Invalid, NotFound, Unavailable
from memd.llm import filing
from memd.llm.filing import Result
from memd.llm.models import Busy, Model, TimedOut, model_for
from memd.llm.planner import Planner
from memd.llm.request import INSTRUCTIONS, Answer, Nonsense, Request, parse_answer
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id, show_id
from memd.runtime.config import Config, ConfigFile, Llm
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import marks, message_reads, model_reads, session_reads
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.model_reads import ModelRead
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter
from memd.system import times

QUIET = 10 * times.MINUTE
POLL_SECONDS = 60
_FIRST_BACKOFF_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 6 * 3600
_STOP_SECONDS = 0.5
_MOST_TOKENS_A_REQUEST = 10**6
_NOT_SET_UP = "No language model is set up, and nothing was sent. To name one, add [llm] to {}."


class ModelReader(WorkerPart):
    """Sends one request at a time. No lock that other work needs is held while the model answers."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        settings: ConfigFile,
        *,
        config_path: str,
        env: Mapping[str, str],
    ) -> None:
        self.worker = Worker("Asking the language model", self._step)
        self._db = db
        self._repository = repository
        self._settings = settings
        self._config_path = config_path
        self._env = env
        self._sending = threading.Lock()
        self._answering: Model | None = None
        self._failed_settings: Llm | None = None
        self._failures = 0
        self._retry_at = 0.0
        self._problem: str | None = None
        self._finished: dict[int, int] = {}
        """By key, the seq that each session had when the background work found nothing more in it."""
        self._failures_by_session: Counter[int] = Counter()

    def plan(self, project: str | None, *, with_texts: bool) -> protocol.DistillPlan:
        """Return what reading all that is unread would send, and where. Nothing is sent."""
        config = self._require_config()
        overhead = model_for(config.llm, self._env).overhead_tokens
        planner = Planner(self._db, self._repository, config)
        planned: set[int] = set()
        requests: list[Request] = []
        running = 0
        for session in self._failed_last(planner.sessions(project)):
            if _is_quiet(session):
                requests += planner.requests(session, planned=planned)
            else:
                running += 1
        plan = protocol.DistillPlan(
            destination=config.llm.destination,
            sessions=list(dict.fromkeys(show_id(request.session.id) for request in requests)),
            projects=sorted({request.session.project for request in requests if request.session.project}),
            requests=len(requests),
            tokens=sum(request.tokens + overhead for request in requests),
            running=running,
        )
        if with_texts:
            plan["instructions"] = INSTRUCTIONS
            plan["texts"] = [request.text for request in requests]
        return plan

    def read_next(self, session_name: str, destination: str) -> protocol.Distilled:
        """Send a session's next request, if it has one, to the *destination* that the person has agreed to."""
        with self._sending:
            config = self._require_config()
            if destination != config.llm.destination:
                raise Conflict(f"[llm] now names {config.llm.destination}, so nothing more was sent.")
            session = session_reads.find_session(self._db, session_name, SessionFilter())
            request = self._next_request(config, session, since=0)
            return self._send(config.llm, request, in_background=False) if request else _outcome(Counter(), requests=0)

    def withdraw(self, model: str | None) -> int:
        """Take back what a model, or any, has written and nobody has touched. Return how many memories changed.

        Its prompts count as unread again, but only `memd distill` sends them.
        """
        with self._sending:
            reads = [read for read in model_reads.load(self._db).values() if not model or read.reader == make_id(model)]
            changed = filing.withdraw(self._repository, model)
            if model and not reads and not changed:
                raise NotFound(f"No model named {model!r} has written anything. `memd memory show` names a memory's.")
            model_reads.save(self._db, [ModelRead(read.message) for read in reads], {Mark.LLM_SINCE: times.now()})
        return changed

    def problems(self) -> list[protocol.Problem]:
        """Return why the model is not being asked, if it should be."""
        problem = self._problem
        is_current = problem and self._failed_settings == self._settings.current().llm
        return [protocol.Problem(path=self._config_path, reason=problem)] if problem and is_current else []

    def may_sleep(self) -> bool:
        """Return whether nothing is sent unasked. Otherwise a session has to be sent once it has become quiet."""
        llm = self._settings.current().llm
        return super().may_sleep() and not (llm.is_on and llm.daily_tokens)

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, and end any program that is answering."""
        super().ask_to_stop()
        if model := self._answering:
            model.cancel()

    def finish(self) -> None:
        """Wait a moment for the worker. A server's answer is not waited for, and the closed store will refuse it."""
        self.worker.join(_STOP_SECONDS)

    def _require_config(self) -> Config:
        config = self._settings.current()
        if self._settings.has_unusable_edit:  # It may have been meant to keep something here.
            raise Invalid(f"Nothing is sent while {self._config_path} has a fault. `memd status` names it.")
        if not config.llm.is_on:
            raise Invalid(_NOT_SET_UP.format(self._config_path))
        return config

    def _step(self) -> float:
        """Send one request for new work, if there is any. Return the seconds until the next look."""
        with self._sending:
            config = self._settings.current()
            since = self._note_settings(config.llm)
            if not config.llm.is_on or not config.llm.daily_tokens or self._settings.has_unusable_edit:
                return POLL_SECONDS
            if self._failed_settings == config.llm and time.monotonic() < self._retry_at:
                return POLL_SECONDS
            request = self._next_new_request(config, since)
            is_answered = request and self._send(config.llm, request, in_background=True)["requests"]
        return 0 if is_answered else POLL_SECONDS

    def _note_settings(self, settings: Llm) -> int:
        """Return since when these actors' words have gone to this model. Older work waits to be asked for."""
        is_automatic = settings.is_on and settings.daily_tokens
        fingerprint = make_id(settings.destination, *sorted(settings.actors)) >> 1 if is_automatic else 0
        if marks.load(self._db)[Mark.LLM_SETTINGS] != fingerprint:
            model_reads.save(self._db, [], {Mark.LLM_SETTINGS: fingerprint, Mark.LLM_SINCE: times.now()})
        return marks.load(self._db)[Mark.LLM_SINCE]

    def _next_new_request(self, config: Config, since: int) -> Request | None:
        for session in self._failed_last(Planner(self._db, self._repository, config).sessions(since=since)):
            if self._finished.get(session.key) != session.seq and _is_quiet(session):
                if request := self._next_request(config, session, since=since):
                    return request
                self._finished[session.key] = session.seq
        return None

    def _failed_last(self, sessions: list[StoredSession]) -> list[StoredSession]:
        """Put the sessions that have failed last, so that one which a server always refuses holds up no other."""
        return sorted(sessions, key=lambda session: self._failures_by_session[session.key])

    def _next_request(self, config: Config, session: StoredSession, *, since: int) -> Request | None:
        """Return a session's next request, made from what the store holds and the settings allow at this moment."""
        planner = Planner(self._db, self._repository, config)
        return next(planner.requests(session, since=since), None) if planner.may_send(session) else None

    def _send(self, settings: Llm, request: Request, *, in_background: bool) -> protocol.Distilled:
        """Ask the model, and file its answer. A failure holds the background work back for a while."""
        try:
            model = model_for(settings, self._env)
            spent = self._spending(settings, request.tokens + model.overhead_tokens) if in_background else {}
            answer = self._ask(model, request, spent)
        except Unavailable as error:
            if not isinstance(error, _CapReached):
                self._failures_by_session[request.session.key] += 1
            result = _outcome(Counter(), requests=0)
            result["failure"] = self._note_failure(settings, error)
            result["retry_seconds"] = error.seconds if isinstance(error, Busy) else None
            return result
        self._problem = None
        self._failures = 0
        with self._db.write_lock():
            results: Counter[Result] = Counter()
            if self._is_unchanged(request):
                with self._repository.transaction() as transaction:
                    results = filing.file_answer(transaction, request, answer, settings.name)
            model_reads.save(self._db, [ModelRead(id, reader=make_id(settings.name)) for id in request.prompts], {})
        return _outcome(results, requests=1)

    def _spending(self, settings: Llm, tokens: int) -> dict[Mark, int]:
        """Return the marks that count so many more tokens for today. Raise if that would pass the daily cap."""
        stored = marks.load(self._db)
        today = date.today().toordinal()
        total = tokens + (stored[Mark.LLM_TOKENS] if stored[Mark.LLM_DAY] >= today else 0)
        if total > settings.daily_tokens:
            raise _CapReached(f"today's {settings.daily_tokens:,} tokens are used up (llm.daily_tokens)")
        return {Mark.LLM_DAY: max(today, stored[Mark.LLM_DAY]), Mark.LLM_TOKENS: total}

    def _ask(self, model: Model, request: Request, spent: dict[Mark, int]) -> Answer:
        """Return the model's answer. The try and its cost are stored first, so that they count even after a kill."""
        stored = model_reads.load(self._db, request.prompts)
        before = [stored.get(id, ModelRead(id)) for id in request.prompts]
        spent_before = {mark: marks.load(self._db)[mark] for mark in spent}
        model_reads.save(self._db, [ModelRead(read.message, read.tries + 1) for read in before], spent)
        self._answering = model
        try:
            reply = model.ask(request.text)
        except Unavailable as error:
            if not isinstance(error, Nonsense | TimedOut):  # The model has not read it, so it has cost nothing.
                model_reads.save(self._db, before, spent_before)
            raise
        finally:
            self._answering = None
        if spent and reply.tokens > request.tokens:  # A model that thinks can take several times the estimate.
            total = spent[Mark.LLM_TOKENS] - request.tokens + min(reply.tokens, _MOST_TOKENS_A_REQUEST)
            model_reads.save(self._db, [], {Mark.LLM_TOKENS: total})
        try:
            return parse_answer(reply.text)
        except Nonsense:
            if reply.is_cut_off:
                raise Nonsense("its answer was cut off at the limit of its length or its context") from None
            raise

    def _is_unchanged(self, request: Request) -> bool:
        """Whether all that was sent is still stored as it was. Some of it may have been forgotten meanwhile."""
        sent = [excerpt.message for excerpt in request.excerpts]
        stored = message_reads.messages(self._db, [message.key for message in sent])
        with self._repository.reading() as memories:
            has_known = all(known.id in memories.by_id for known in request.known)
        return has_known and [message.seq for message in stored] == [message.seq for message in sent]

    def _note_failure(self, settings: Llm, error: Unavailable) -> str:
        """Plan the next try in the background, and return what to tell the person."""
        self._failures = self._failures + 1 if self._failed_settings == settings else 1
        seconds = _FIRST_BACKOFF_SECONDS * 2 ** min(self._failures - 1, 10)
        if isinstance(error, _CapReached):
            self._failures = 0
            seconds = 10 * _FIRST_BACKOFF_SECONDS
        elif isinstance(error, Busy):
            seconds = max(seconds, error.seconds)
        self._retry_at = time.monotonic() + min(seconds, _LONGEST_BACKOFF_SECONDS)
        self._failed_settings = settings
        cause = f"{settings.destination} wrote no memories: {str(error).rstrip('.')}."
        self._problem = f"{cause} New work is tried again later. To try now: memd distill"
        return cause


class _CapReached(Unavailable):
    """The background work has used up the day's tokens."""


def _outcome(results: Counter[Result], *, requests: int) -> protocol.Distilled:
    return protocol.Distilled(
        requests=requests,
        active=results["active"],
        suggested=results["suggested"],
        closed=results["closed"],
        dropped=results["dropped"],
        failure=None,
        retry_seconds=None,
    )


def _is_quiet(session: StoredSession) -> bool:
    return session.updated <= times.now() - QUIET
