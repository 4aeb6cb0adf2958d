"""The built-in distiller: it finds the statements in a person's message that are worth remembering.

It reads English, by sentence structure, cue words and the conversation, and calls no language model. A statement is
either sure, and becomes a memory, or only plausible, and is suggested to the person. The steps are:

1. Keep only the person's own sentences, and cut them into clauses.
2. Classify each clause, by patterns and a small linear classifier, and weigh it against the conversation.
3. If that finds nothing sure, look for a rule stated in passing, an answer to the agent's form, or a likely sentence.
4. Add the changes that the message tells of.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from memd.distill.rules import (
    changes,
    classify_clause,
    clauses,
    confidence,
    form_answers,
    likeliest_sentence,
    own_words,
    passing_rules,
    task_scope,
    write_requests,
)
from memd.distill.rules.classify_clause import ENDED, Verdict, is_first_person
from memd.distill.rules.clauses import Clause, is_request
from memd.distill.rules.confidence import Candidate
from memd.distill.turn import Surroundings, surroundings_of
from memd.memories.statement import REPLACES, Amendment, Statement
from memd.text.redact import MARKER

_MAX_PER_MESSAGE = 12
_MAX_SUGGESTED = 2
_SLASH_COMMAND = re.compile(r"\A/[\w:-]+ (?=[^\n]{1,400}\Z)")
_QUALIFIES = re.compile(r"(?i)(?:except|unless|(?:but )?(?:just|only) (?:for|this once|until|today)|for now\W*$)")
_TOOL_REJECTED = "The user rejected"
_MAX_SENTENCE_CHARS = 450
_BRIEF_CHARS = 400
_FILLER = re.compile(
    r"(?:,? (?:by the way|btw|fyi|tho|please|pls|thanks|thank you|thx|lol)|, (?:ok|though))\W*$", re.IGNORECASE
)


def distil(text: str) -> list[Statement]:
    """Return the lasting statements among a person's own sentences in a message, and the changes that they tell of."""
    found = changes.add_changes(text, list(statements(text)))
    return [
        statement
        for statement in found
        if not (isinstance(statement, Amendment) and task_scope.is_test_data(statement, text))
    ]


def statements(text: str) -> Iterator[Statement]:
    """Yield what a message says that lasts: first what is sure, then what is plausible. Changes are not added."""
    if not _read_message(text, _own_sentences(text, roughly=True)):  # Most messages end here.
        return
    sentences = _own_sentences(text)
    found = _read_message(text, sentences)
    # If a secret was redacted from a statement, the secret was its point, so it is dropped.
    found = [
        statement for statement in found if statement.quote in text and MARKER not in statement.quote + statement.text
    ]
    sure = [statement for statement in found if statement.sure]
    if len(sure) > _MAX_PER_MESSAGE:  # With so many, the message is a pasted document.
        return
    announced = any(map(clauses.announces_change, sentences))
    yield from (replace(statement, change=REPLACES) if announced else statement for statement in sure)
    yield from [statement for statement in found if not statement.sure][:_MAX_SUGGESTED]


def needs_phrasing(prompt: str) -> bool:
    """Whether a prompt sets a lasting rule in words that mean nothing alone, as "never do that again" does.

    Such a rule can be kept only if the agent puts it into words.
    """
    sentences = _own_sentences(prompt)
    if not any(write_requests.points_back(sentence) or passing_rules.is_vague_rule(sentence) for sentence in sentences):
        return False
    return not any(statement.sure for statement in statements(prompt))


def _own_sentences(text: str, *, roughly: bool = False) -> list[str]:
    """Return the person's own sentences. One that only qualifies the last is joined to it."""
    own = own_words.own_sentences(_SLASH_COMMAND.sub("", text, count=1), roughly=roughly)
    sentences: list[str] = []
    for sentence in own:
        if sentences and _QUALIFIES.match(sentence) and f"{sentences[-1]} {sentence}" in text:
            sentences[-1] += f" {sentence}"
        else:
            sentences.append(sentence)
    return [sentence for sentence in sentences if " " in sentence and len(sentence) <= _MAX_SENTENCE_CHARS]


def _read_message(text: str, sentences: list[str]) -> list[Statement]:
    surroundings = surroundings_of(text)
    found = _read_sentences(text, sentences, surroundings)
    if not any(statement.sure for statement in found) and surroundings.is_mid_task:
        return _add_suggestions(text, sentences, found, result=surroundings.last_result())
    return found


def _read_sentences(text: str, sentences: list[str], surroundings: Surroundings) -> list[Statement]:
    # A short message is brief, and so is a short remark beside a block of code.
    brief = sum(map(len, sentences)) <= _BRIEF_CHARS and (len(text) <= _BRIEF_CHARS or "```" in text)
    dictated = dict(write_requests.find_dictated(sentences))
    found: list[Statement] = []
    for sentence in sentences:
        if words := dictated.get(sentence):
            found.append(Statement(_as_sentence(words), "preference", words))
        elif write_requests.points_back(sentence):
            found = _resolve_request(found, sentence, surroundings)
        else:
            stated = _read_sentence(sentence, sentences, surroundings, brief=brief)
            found += [
                statement for statement in stated if not task_scope.is_of_the_task(statement, sentence, sentences)
            ]
    return found


def _read_sentence(sentence: str, sentences: list[str], surroundings: Surroundings, *, brief: bool) -> list[Statement]:
    """Read a sentence as a statement made for its own sake, and failing that as a rule given in passing."""
    candidates = _find_candidates(sentence, brief)
    weighed = [confidence.weigh(candidate, sentences, surroundings) for candidate in candidates]
    stated = [statement for statement in weighed if statement]
    if any(statement.sure for statement in stated):
        return stated
    rule = passing_rules.find_rule(sentence)
    return [Statement(_as_sentence(rule.text), rule.kind, rule.text, sure=rule.sure)] if rule else stated


def _add_suggestions(text: str, sentences: list[str], found: list[Statement], *, result: str) -> list[Statement]:
    """Return the suggestions for a message with nothing sure in it. *result* is the tool output just before it."""
    if form_answers.is_form(result):
        return list(form_answers.suggest_decisions(text, result))
    words = likeliest_sentence.pick_likeliest(sentences, is_objection=result.startswith(_TOOL_REJECTED))
    if words and not any(statement.quote in words for statement in found):
        return [*found, Statement(_as_sentence(words), "fact", words, sure=False)]
    return found


def _resolve_request(found: list[Statement], request: str, surroundings: Surroundings) -> list[Statement]:
    """Follow "add that to AGENTS.md" to the statement before it, or else to what the agent then wrote."""
    if found and passing_rules.stands_alone(found[-1].text):
        return [*found[:-1], replace(found[-1], sure=True)]
    written = write_requests.find_written_rule(request, surroundings)
    return [*found, written] if written else found


@lru_cache(8192)
def _find_candidates(sentence: str, brief: bool) -> list[Candidate]:
    """Return the statements that a sentence's clauses would be, before the conversation is considered."""
    if clauses.is_plain_question(sentence):
        return []
    parts = clauses.split(sentence)
    judged = _classify_all(parts, brief=brief)
    if not judged and len(parts) > 1 and any(map(is_first_person, parts)) and not any(map(is_request, parts)):
        judged = _classify_all([clauses.as_one_clause(sentence)], brief=brief)
    ended = [clause for clause, _ in judged if ENDED.search(clause.plain)]
    if 0 < len(ended) < len(judged):  # "I no longer use Vim, I use Zed" is one change, and not two statements.
        judged = [(clause, verdict) for clause, verdict in judged if clause not in ended]
    else:
        ended = []
    return [Candidate(_make_statement(clause, verdict, ended), clause, verdict.support) for clause, verdict in judged]


def _classify_all(parts: list[Clause], *, brief: bool) -> list[tuple[Clause, Verdict]]:
    judged = []
    for clause in parts:
        if verdict := classify_clause.classify_clause(clause, brief=brief):
            judged.append((clause, verdict))
    return judged


def _make_statement(clause: Clause, verdict: Verdict, ended: list[Clause]) -> Statement:
    change = REPLACES if ended else clause.change
    instead_of = " ".join(other.text for other in ended)
    return Statement(
        _as_sentence(clause.text),
        verdict.kind,
        clause.text,
        everywhere=verdict.everywhere,
        change=change,
        instead_of=instead_of,
    )


def _as_sentence(words: str) -> str:
    """Return words as a sentence of their own: without a closing "thanks", with a capital and a full stop."""
    text = _FILLER.sub("", words).rstrip(" .,;:!?") or words
    first = text.split()[0].rstrip(",:").replace("'", "").replace("’", "")
    capital = text[0].upper() if first.isalpha() and first.islower() else text[0]
    return f"{capital}{text[1:]}."
