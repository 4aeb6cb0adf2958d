"""Choose which outcomes of earlier visits an agent is given: in its brief, and with what is relevant to a prompt.

A *visit* is an earlier session with a support agent or a scheduled job, and an *outcome* is what the agent decided,
promised or completed in it. The *brief* is told whatever the prompt is, so it answers "Any news?". An *excerpt* is the
*items*, or lines, that show one request and what came of it.
"""

from itertools import chain

from msgspec.structs import replace

from memd.recall.items import Excerpt, Item
from memd.recall.visits import Visit, Visits
from memd.text import outcome_wording
from memd.text.outcomes import Outcome, Weight

_MOST_OUTCOMES = 14
_MOST_PROMPTS = 20
"""More outcomes and prompts than these never fit in a brief."""
_OF_LAST_VISIT = 4
"""This many outcomes of the last visit go ahead of all older ones."""
_VISITS_WITH_ANSWERS = 3
"""What the agent only told is worth a line for this many visits."""
_SHORT_MESSAGE_CHARS = 400
"""Of a longer message, the part that fits the prompt is shown."""


def for_brief(visits: Visits) -> list[list[Item]]:
    """Return the items of each outcome, the most important first, and then those of what else the user said."""
    ranked = []
    told = set()
    for age, visit in enumerate(visits.all):
        by_weight = sorted(visit.conversation.outcomes, key=lambda outcome: (-outcome.weight, -outcome.reply))
        for place, outcome in enumerate(by_weight):
            gist = _gist(visit, outcome)
            is_repeat = gist in told  # As when a job reports the same each night.
            told.add(gist)
            is_old_answer = outcome.weight == Weight.ANSWER and age >= _VISITS_WITH_ANSWERS
            if is_old_answer or (is_repeat and not _references(visit, outcome)):
                continue
            is_fresh = age == 0 and place < _OF_LAST_VISIT
            ranked.append(((is_repeat, not is_fresh, -outcome.weight, age), visit, outcome))
    ranked.sort(key=lambda entry: entry[0])
    groups = _with_what_they_change(visits, [(visit, outcome) for _, visit, outcome in ranked[:_MOST_OUTCOMES]])
    groups += visits.details(_prompts(visits)[:_MOST_PROMPTS])
    return [[replace(item, heading="visits") for item in group] for group in groups if group]


def with_outcomes(visits: Visits, excerpts: list[Excerpt]) -> list[Excerpt]:
    """Return the excerpts with the outcomes of their requests as they stand now, and without what was changed."""
    kept = []
    told: set[object] = set()
    for excerpt in excerpts:
        visit = visits.holding(excerpt.items[0].message_id) if excerpt.items else None
        if not visit or any(item.message_id not in visit.positions for item in excerpt.items):
            kept.append(excerpt)
            continue
        positions = {visit.positions[item.message_id] for item in excerpt.items}
        related = [outcome for outcome in visit.conversation.outcomes if _is_related(outcome, positions)]
        gists = {(_gist(visit, each), *_references(visit, each)) for each in related}
        if not gists or not gists <= told:
            kept.append(replace(excerpt, items=_items_now(visits, visit, excerpt.items, related)))
        told |= gists
    return kept


def _items_now(visits: Visits, visit: Visit, matched: list[Item], related: list[Outcome]) -> list[Item]:
    """Return the items of the *related* outcomes, and what still holds of the *matched* messages."""
    conversation = visit.conversation
    groups = _with_what_they_change(visits, [(visit, outcome) for outcome in related])
    long_items = []
    prompts = []
    for item in matched:
        position = visit.positions[item.message_id]
        message = conversation.messages[position]
        if position in conversation.withdrawn:
            continue
        if len(message.text) > _SHORT_MESSAGE_CHARS and position not in conversation.old_values:
            long_items.append(visit.placed(item))
        elif message.role == "user":
            prompts.append((visit, position))
        elif conversation.questions(position) and visit.is_prompt(position + 1):
            prompts.append((visit, position + 1))
    items = chain(*visits.details(prompts), *groups, long_items)
    return list({item.message_id: item for item in items}.values())


def _prompts(visits: Visits) -> list[tuple[Visit, int]]:
    """Return the prompts that say something new, the latest visit's first. A job's prompt is the same each time."""
    by_text: dict[str, tuple[Visit, int]] = {}
    for visit in visits.all:
        for position, message in enumerate(visit.conversation.messages):
            if message.role == "user":
                by_text.setdefault(_letters(message.text) if position == 0 else message.text, (visit, position))
    return list(by_text.values())


def _is_related(outcome: Outcome, positions: set[int]) -> bool:
    """Whether any of these messages lies between an outcome's request and its reply."""
    first = outcome.reply if outcome.request is None else outcome.request
    return any(first <= position <= outcome.reply for position in positions)


def _with_what_they_change(visits: Visits, chosen: list[tuple[Visit, Outcome]]) -> list[list[Item]]:
    """Return the items of each outcome. A reference that is left of a changed one goes with the change."""
    everything = [(visit, outcome) for visit in visits.all for outcome in visit.conversation.outcomes]
    finals = dict.fromkeys(outcome.final() for _, outcome in chosen)
    groups = [[(visit, outcome) for visit, outcome in everything if outcome.final() is final] for final in finals]
    lines = iter(visits.lines(list(chain.from_iterable(groups))))
    return [list(chain.from_iterable(next(lines) for _ in group)) for group in groups]


def _gist(visit: Visit, outcome: Outcome) -> tuple[str, frozenset[str]]:
    """Return what an outcome has in common with another run's that differs only in its numbers."""
    messages = visit.conversation.messages
    request = "" if outcome.request is None else messages[outcome.request].text
    return _letters(request), frozenset(outcome_wording.subject(outcome.text(messages)))


def _references(visit: Visit, outcome: Outcome) -> list[str]:
    return sorted(outcome_wording.reference_names(outcome.text(visit.conversation.messages)))


def _letters(prompt: str) -> str:
    return "".join(filter(str.isalpha, prompt[:_SHORT_MESSAGE_CHARS]))
