"""Find the earlier exchanges that an agent is given unasked: those relevant to a prompt, and the last one.

An *exchange* is a request and all that came of it, and an *excerpt* is the lines that are shown of one. A *mask* is an
array of booleans, indexed by message key.

A *key* is the number of a message or session in this store. A *scope* is what one call may see. A *scripted* run is a
session whose prompts came from a program. A history is *work* if it is mostly tool calls, as a coding agent's is, and
otherwise it is *conversations*.
"""

from collections.abc import Callable
from itertools import compress

from msgspec.structs import replace

from memd.index.arrays import ASSISTANT, TOOL, Array
from memd.recall import work_relevance
from memd.recall.candidates import SearchInputs
from memd.recall.excerpts import CONVERSATION_STYLE, WORK_STYLE, Excerpter
from memd.recall.items import Excerpt, Item
from memd.recall.query import Query, parse
from memd.recall.ranking import Ranked, rank
from memd.recall.relevance import MessageRelevance
from memd.recall.repeating_messages import RepeatFinder, ShownMessage
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.recall.snippets import SnippetCutter
from memd.recall.stored_exchanges import ExchangeReader, StoredExchange
from memd.recall.work_relevance import Candidate, WorkRelevance
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.text import exchanges, prompts, tasks

_WORK_CANDIDATES = 16
"""In a history of work, how many of the best-ranked messages have their exchanges judged."""
# Of conversations, as many messages are judged as the budget has room for, and a few to spare.
_CHARS_A_MESSAGE = 150
_SPARE_CANDIDATES = 3
_MOST_CANDIDATES = 60
_LAST_SESSIONS = 3
"""How many sessions `last_exchange` looks through for one in which something was asked."""


class ExchangeFinder:
    """Chooses exchanges and cuts their excerpts. Lines that repeat a tool's output or a pasted text are left out."""

    def __init__(
        self, db: Database, searcher: Searcher, repeats: RepeatFinder, has_edits: Callable[[Scope], bool]
    ) -> None:
        """*has_edits* tells whether any file was edited in a scope's sessions."""
        self._db = db
        self._has_edits = has_edits
        self._searcher = searcher
        self._repeats = repeats

    def relevant_to(
        self, query: Query, inputs: SearchInputs, *, scope: Scope, own: Array, budget: int
    ) -> list[Excerpt]:
        """Return the excerpts that are relevant to a prompt, the best first.

        Args:
            own: A mask of the messages of the session that asks, which are left out.
            budget: How many characters there is room for. The excerpts may add up to more.
        """
        if prompts.points_back(query.text):
            return []
        snapshot = inputs.snapshot
        # What a subagent found has reached the person through its parent's reply.
        in_scope = inputs.allowed & ~self._searcher.unattended(snapshot, scope).delegated
        inputs = replace(inputs, allowed=in_scope & ~own & (snapshot.role != TOOL))
        # A scheduled job makes as many calls as a coding agent does.
        if work_relevance.is_work(snapshot, in_scope) and (not scope.is_conversation or self._has_edits(scope)):
            is_follow_up = bool((snapshot.role[own] == ASSISTANT).any())
            found = self._relevant_work(query, inputs, scope, is_follow_up=is_follow_up)
        else:
            wanted = min(budget // _CHARS_A_MESSAGE + _SPARE_CANDIDATES, _MOST_CANDIDATES)
            found = self._relevant_conversations(query, inputs, scope, wanted=wanted)
        found.sort(key=lambda candidate: candidate.exchange.is_scripted)
        return _without_duplicates(self._without_others_words(found, inputs, scope))

    def last_exchange(self, scope: Scope, own_sessions: list[int]) -> list[Item]:
        """Return the last request with a subject in the person's latest session, and how it ended.

        Args:
            own_sessions: The keys of the session that asks, which is passed over.
        """
        inputs = self._searcher.prepare(parse(""), "keyword", scope)
        reader = ExchangeReader(self._db, inputs.snapshot, inputs.allowed)
        excerpter = Excerpter(SnippetCutter.without_query(), WORK_STYLE, ranked={}, scope=scope)
        for session in self._latest_sessions(scope, own_sessions):
            latest = reader.latest(session)
            worth_showing = list(filter(_has_subject, latest)) or list(filter(_has_result, latest))
            if not worth_showing:
                continue
            # A last request that means nothing alone, and has no outcome yet, is shown after the one that it follows.
            shown = (list(filter(_stands_alone, worth_showing)) or worth_showing)[-1:]
            if shown[0] is not worth_showing[-1] and worth_showing[-1].parts.outcome is None:
                shown.append(worth_showing[-1])
            candidates = [Candidate(exchange, _as_last(excerpter.excerpt(exchange))) for exchange in shown]
            excerpts = self._without_others_words(candidates, inputs, scope)
            items = [item for excerpt in excerpts for item in excerpt.items] if excerpts[0].items else []
            return [replace(item, exchange=items[0].exchange, position=number) for number, item in enumerate(items)]
        return []

    def _latest_sessions(self, scope: Scope, own_sessions: list[int]) -> list[StoredSession]:
        """Return the latest few sessions. Scripted runs count only where the person has no session of their own."""
        session_filter = replace(scope.sessions, include_no_project=False)
        limit = len(own_sessions) + _LAST_SESSIONS
        for scripted in (False, True):
            listed = scope.lookup.latest(self._db, session_filter, limit, scripted=scripted)
            others = [scope.without_hidden_title(session) for session in listed if session.key not in own_sessions]
            if others:
                return others[:_LAST_SESSIONS]
        return []

    def _relevant_conversations(
        self, query: Query, inputs: SearchInputs, scope: Scope, *, wanted: int
    ) -> list[Candidate]:
        """Return the exchanges in which one of the *wanted* best messages is relevant to the prompt."""
        ranked = _by_key(rank(query, "hybrid", inputs, wanted=wanted)[:wanted])
        cutter = SnippetCutter(query, inputs.index.rarity)
        excerpter = Excerpter(cutter, CONVERSATION_STYLE, ranked=ranked, scope=scope)
        messages = [
            message
            for message in message_reads.messages(self._db, list(ranked))
            if message.role == "assistant" or exchanges.is_request(exchanges.Utterance(message.role, message.text))
        ]
        texts = [(excerpter.snippet(message).text, ranked[message.key].cosine) for message in messages]
        verdicts = MessageRelevance(query, inputs.index).are_relevant(texts)
        keys = [message.key for message in compress(messages, verdicts)]
        return [
            Candidate(exchange, excerpter.excerpt(exchange, matched))
            for exchange, matched in self._exchanges_of(keys, inputs, scope)
        ]

    def _relevant_work(
        self, query: Query, inputs: SearchInputs, scope: Scope, *, is_follow_up: bool
    ) -> list[Candidate]:
        """Return the few pieces of earlier work that were about the same thing as the prompt."""
        relevance = WorkRelevance(query, inputs, is_follow_up=is_follow_up)
        if not relevance.has_subject:
            return []
        all_ranked = rank(query, "hybrid", inputs, wanted=_WORK_CANDIDATES)
        ranked = _by_key(all_ranked[:_WORK_CANDIDATES])
        excerpter = Excerpter(SnippetCutter(query, inputs.index.rarity), WORK_STYLE, ranked=ranked, scope=scope)
        candidates = []
        promising = relevance.worth_reading(ranked, all_ranked)
        found = self._exchanges_of(promising, inputs, scope)
        for exchange, matched in found:
            if exchange.request and _has_subject(exchange) and relevance.may_pass(exchange):
                excerpt = excerpter.excerpt(exchange, matched)
                if excerpt.is_worth_showing:
                    candidates.append(Candidate(exchange, excerpt))
        chosen = relevance.choose(candidates)
        if not chosen:
            return []
        found += self._exchanges_of([key for key in ranked if key not in promising], inputs, scope)
        finished = [exchange for exchange, _ in found if exchange.parts.outcome is not None]
        undoing = relevance.find_undoing(chosen[0], finished)
        if not undoing:
            return chosen
        # It comes first, so that a small budget never leaves the undone work to stand alone.
        others = [candidate for candidate in chosen if candidate.exchange is not undoing]
        return [Candidate(undoing, excerpter.excerpt(undoing)), *others]

    def _exchanges_of(self, keys: list[int], inputs: SearchInputs, scope: Scope) -> list[tuple[StoredExchange, int]]:
        """Return each exchange that holds any of *keys* once, with the position of the first such key."""
        if not keys:
            return []
        homes = self._searcher.homes(keys, inputs.snapshot, scope)
        by_message = ExchangeReader(self._db, inputs.snapshot, inputs.allowed).around(homes)
        by_first_key: dict[int, tuple[StoredExchange, int]] = {}
        for key in keys:
            if key in by_message:
                exchange, position = by_message[key]
                by_first_key.setdefault(exchange.first_message.key, (exchange, position))
        return list(by_first_key.values())

    def _without_others_words(self, candidates: list[Candidate], inputs: SearchInputs, scope: Scope) -> list[Excerpt]:
        """Return the excerpts less the lines that repeat a tool's output or a pasted text."""
        lines = []
        shown = []
        for exchange, excerpt in candidates:
            for item in excerpt.items:
                lines.append(item.line)
                shown.append(ShownMessage(exchange.messages[item.position], exchange.session.key, item.snippet))
        found = self._repeats.find(shown, snapshot=inputs.snapshot, index=inputs.index, is_visit=scope.is_conversation)
        repeating = {entry.message.key for entry in found}
        left_out = {line for line, entry in zip(lines, shown, strict=True) if entry.message.key in repeating}
        return [excerpt.without(left_out) for _, excerpt in candidates]


def _by_key(ranked: list[Ranked]) -> dict[int, Ranked]:
    return {result.key: result for result in ranked}


def _has_subject(exchange: StoredExchange) -> bool:
    """Return whether the request is more than routine, or, if it was not read, whether there is an outcome."""
    if exchange.request:
        return not prompts.is_routine(exchange.request.text)
    return exchange.parts.outcome is not None


def _as_last(excerpt: Excerpt) -> Excerpt:
    """Return an excerpt as where the work stopped. There, a request that has no outcome yet may be shown alone."""
    return Excerpt([replace(item, heading="last", stands_alone=True) for item in excerpt.items])


def _stands_alone(exchange: StoredExchange) -> bool:
    """Return whether an exchange means something by itself. A bare link does not, nor an unanswered "do it then"."""
    if not exchange.request or tasks.stands_alone(exchange.request.text):
        return True
    is_bare_link = exchange.request.text.startswith("http") and len(exchange.request.text.split()) == 1
    return exchange.parts.outcome is not None and not is_bare_link


def _has_result(exchange: StoredExchange) -> bool:
    """Return whether a request such as "continue" led to a result. The reply to a chore only confirms it."""
    if exchange.parts.outcome is None:
        return False
    return not (exchange.request and prompts.is_closing(exchange.request.text))


def _without_duplicates(excerpts: list[Excerpt]) -> list[Excerpt]:
    """Leave out each excerpt whose snippets are all in excerpts that rank higher."""
    kept = []
    seen: set[str] = set()
    for excerpt in excerpts:
        snippets = {item.snippet for item in excerpt.items}
        if not snippets <= seen:
            kept.append(excerpt)
            seen |= snippets
    return kept
