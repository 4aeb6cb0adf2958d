"""Find the earlier exchanges that an agent is given unasked: those that bear on a prompt, and the last one."""

from itertools import compress

from msgspec.structs import replace

from memd.index.arrays import TOOL, Array
from memd.recall import borrowed, excerpts, following, precedents, relevance
from memd.recall.excerpts import Excerpter
from memd.recall.following import StoredExchange
from memd.recall.items import Excerpt, Item
from memd.recall.query import Query, parse
from memd.recall.ranking import Ranked, SearchInputs, rank
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.recall.snippets import Snipper
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.text import exchanges, prompts

_WORK_CANDIDATES = 16
_LAST_SESSIONS = 3
"""How many sessions the brief looks through for one in which something was asked."""

_Found = tuple[StoredExchange, Excerpt]


class Past:
    def __init__(self, db: Database, searcher: Searcher) -> None:
        self._db, self._searcher = db, searcher

    def bearing_on(self, query: Query, scope: Scope, evidence: SearchInputs, live: Array, budget: int) -> list[Excerpt]:
        """Return what bears on a prompt, the best first. *live* masks the messages of the session that asks."""
        if prompts.points_back(query.text):
            return []
        view = evidence.view
        # What a subagent found has reached the person through its parent's reply.
        in_scope = evidence.allowed & ~self._searcher.kinds(view).delegated
        evidence = replace(evidence, allowed=in_scope & ~live & (view.role != TOOL))
        if precedents.is_work(view, in_scope):
            found = self._precedents(query, scope, evidence, is_follow_up=precedents.has_replies(view, live))
        else:
            found = self._matches(query, scope, evidence, wanted=min(budget // 150 + 3, 60))
        found.sort(key=lambda each: each[0].is_scripted)
        return _without_repeats(self._without_borrowed(found, evidence))

    def last_exchange(self, scope: Scope, own: list[int]) -> list[Item]:
        """Return the last request with a subject in the person's latest session, and how it ended."""
        evidence = self._searcher.evidence(parse(""), "keyword", scope)
        excerpter = Excerpter(Snipper(parse(""), lambda _: 0), excerpts.REPORTS, {}, scope)
        for session in self._latest_sessions(scope, own):
            latest = following.latest(self._db, evidence.view, evidence.allowed, session)
            telling = list(filter(_has_subject, latest)) or list(filter(_has_news, latest))
            if telling:
                exchange = telling[-1]
                # A request that has no outcome yet is where the work stopped.
                items = [replace(item, heading="last", stands_alone=True) for item in excerpter.excerpt(exchange).items]
                return self._without_borrowed([(exchange, Excerpt(items, []))], evidence)[0].items
        return []

    def _latest_sessions(self, scope: Scope, own: list[int]) -> list[StoredSession]:
        """Scripted runs count only where the person has no session of their own."""
        only = replace(scope.sessions, include_no_project=False)
        for scripted in (False, True):
            limit = len(own) + _LAST_SESSIONS
            listed = session_reads.list_sessions(self._db, only, limit=limit, subagents=False, scripted=scripted)
            if others := [scope.without_hidden_title(session) for session in listed if session.key not in own]:
                return others[:_LAST_SESSIONS]
        return []

    def _matches(self, query: Query, scope: Scope, evidence: SearchInputs, wanted: int) -> list[_Found]:
        """Return the exchanges of conversations in which a message bears on the prompt."""
        ranked = _best(query, evidence, wanted)
        excerpter = Excerpter(Snipper(query, evidence.words.rarity), excerpts.MATCHES, ranked, scope)
        messages = [
            message
            for message in message_reads.messages(self._db, list(ranked))
            if message.role == "assistant" or exchanges.is_request(exchanges.Said(message.role, message.text))
        ]
        texts = [(excerpter.snippet(message).text, ranked[message.key].cosine) for message in messages]
        bearing = [message.key for message in compress(messages, relevance.Judge(query, evidence.words).chosen(texts))]
        return [
            (exchange, excerpter.excerpt(exchange, matched))
            for exchange, matched in self._followed(bearing, scope, evidence)
        ]

    def _precedents(self, query: Query, scope: Scope, evidence: SearchInputs, *, is_follow_up: bool) -> list[_Found]:
        """Return the few pieces of earlier work that were about the same thing as the prompt."""
        judge = precedents.Judge(query, evidence, is_follow_up=is_follow_up)
        if not judge.has_subject:
            return []
        ranked = _best(query, evidence, _WORK_CANDIDATES)
        excerpter = Excerpter(Snipper(query, evidence.words.rarity), excerpts.REPORTS, ranked, scope)
        found = [
            (exchange, excerpter.excerpt(exchange, matched))
            for exchange, matched in self._followed(list(ranked), scope, evidence)
            if exchange.parts.request is not None and _has_subject(exchange) and judge.may_pass(exchange)
        ]
        return judge.chosen([(exchange, excerpt) for exchange, excerpt in found if excerpt.without(()).items])

    def _followed(self, keys: list[int], scope: Scope, evidence: SearchInputs) -> list[tuple[StoredExchange, int]]:
        """Return each exchange that holds any of *keys* once, with the position of the first such key."""
        homes = self._searcher.homes(keys, evidence.view, scope)
        placed = following.around(self._db, evidence.view, evidence.allowed, homes)
        found: dict[int, tuple[StoredExchange, int]] = {}
        for key in keys:
            if key in placed:
                exchange, _ = placed[key]
                found.setdefault(exchange.messages[exchange.parts.span.start].key, placed[key])
        return list(found.values())

    def _without_borrowed(self, found: list[_Found], evidence: SearchInputs) -> list[Excerpt]:
        """Return the excerpts less the lines that repeat other people's words."""
        shown = [
            (item.line, borrowed.Shown(exchange.messages[item.position], exchange.session.key, item.hit["snippet"]))
            for exchange, excerpt in found
            for item in excerpt.items
            if item.hit
        ]
        left_out = borrowed.borrowing(self._db, evidence.view, evidence.words, [each for _, each in shown])
        lines = {line for line, each in shown if each.message.key in left_out}
        return [excerpt.without(lines) for _, excerpt in found]


def _best(query: Query, evidence: SearchInputs, wanted: int) -> dict[int, Ranked]:
    return {place.key: place for place in rank(query, "hybrid", evidence, wanted)[:wanted]}


def _has_subject(exchange: StoredExchange) -> bool:
    request = exchange.at(exchange.parts.request)
    return not prompts.is_routine(request.text) if request else exchange.parts.outcome is not None


def _has_news(exchange: StoredExchange) -> bool:
    """Whether a request such as "continue" led to a result. The reply to a chore is only its receipt."""
    request = exchange.at(exchange.parts.request)
    return exchange.parts.outcome is not None and not (request and prompts.is_closing(request.text))


def _without_repeats(found: list[Excerpt]) -> list[Excerpt]:
    """Leave out an excerpt that says nothing but what a better one says."""
    kept = []
    seen: set[str] = set()
    for excerpt in found:
        texts = {item.hit["snippet"] for item in excerpt.items if item.hit}
        if not texts <= seen:
            kept.append(excerpt)
            seen |= texts
    return kept
