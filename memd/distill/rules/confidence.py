"""Decide how far a statement can be trusted, given the message and the conversation that it stands in.

In the middle of a task, most of what sounds like a fact or a liking is a choice, a report or a step of that task.

A sure statement becomes a memory, and any other is only suggested to the person. `everywhere` says that it applies in
every project, and `plain` text is in lower case, with its contractions spelled out.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from memd.distill.rules import classify_clause, passing_rules
from memd.distill.rules.classify_clause import Support
from memd.distill.rules.clauses import Clause
from memd.distill.turn import Surroundings
from memd.memories.statement import Statement
from memd.memories.vocabulary import TROUBLE, any_of

_WORKING = any_of(
    r"""fix debug investigate implement refactor analy[sz]e commit merge rebase release review audit verify revert
    update rename remove internali[sz]e"""
)
_BEFORE_AN_ORDER = r"(?:^|[,;] |\b(?:please|you|and|to|then|let['’]?s|we) )"
_NOT_AS_A_NOUN = r"(?!(?:is|are|has|day|process|notes? (?:is|are|go))\b)"  # Release day is Friday.
_FILE_OR_PULL_REQUEST = r"(?<!\S)@\S*[./]|\bPR ?#?\d"  # @src/app.py, PR #12
_ASKS_FOR_WORK = re.compile(f"(?i){_BEFORE_AN_ORDER}{_WORKING} {_NOT_AS_A_NOUN}|{_FILE_OR_PULL_REQUEST}")
_TROUBLE = re.compile(rf"(?i)\b(?:{TROUBLE}|n['’]?t work\w*|typo|screenshot)\b|n['’]?t work|\bwhy (?:is|does|did)\b")
# "I prefer ...", "Let us go with ..."
_CHOICE = re.compile(
    r"(?:i (?:\w+ly |would |also )?(?:prefer|like|love|want|pick|choose|am (?:going with|inclined|leaning))|"
    r"(?:let us|we will|i will) (?:go|stick) with|going with) (?P<object>.*)"
)
# "option b", "2", but not "2 spaces"
_OPTION_LABEL = re.compile(
    r"(?:(?:option|approach|plan|number|variant|version) )?#?(?:[b-h]|a(?! \w)|v?\d[\d.]*)"
    r"(?![\w%-]| ?[a-z]*(?:space|px|char|col))"
)
_GENERAL = re.compile(
    r"\b(?:over|rather than|instead of|always|never|in general|generally|whenever|when|for (?:all|every|any))\b"
)
# "the blue one over the red", "for the header"
_PARTICULAR = re.compile(r"^the .* (?:over|to) the |\bfor (?:the|this) (?!team|future|terminal|editor)")
_ABOUT_THE_PERSON = re.compile(
    r"my (?:\w+ )?(?:name|pronouns|time ?zone|editor|ide|shell|terminal|os|laptop|role|job|city|language|birthday) "
)
_PAST = re.compile(r"(?:i|we) (?:have |had )?(?:already|recently|just|had|did|were|was|wanted)\b")
_RECENT = re.compile(r"\b(?:recently|yesterday|earlier|just now|last (?:night|time))\b")
# "Our API ...", "We deploy ...", "This repo ..."
_STATE_OF_THINGS = re.compile(
    r"(?:our|my) |(?:i|we) (?:\w+ly |now |only |all )?(?:use|deploy|release|ship|host|target|support|run|"
    r"are (?:on|using|running)|am (?:on|using))\b|"
    r"(?:this|the) (?:repo\w*|project|code ?base|monorepo) "
)
_ASKS_IF_RIGHT = re.compile(r"(?<!is )(?<!are )(?<!the )(?<!all )\b(?:right|correct)(?:\?|,|$)")
_PLANS = re.compile(r"(?:we|i) (?:can|could|may|make|want to (?:get|know|see|understand))\b")
_PROPOSES = re.compile(r"i (?:\w+ly )?would\b|let us (?!always|never)")
# "my branch", "our last commit"
_AT_HAND = re.compile(
    r"(?:our|my) (?:\w+ )?(?:sessions?|branch|prs?|commits?|changes?|tests?|code|fix|plan|run|logs?|file|function)\b"
)
_ASIDE_CHARS = 60
"""A message that says more than this besides a guessed statement is mostly about something else."""
_MIN_WORDS = 3
_SHORT_LIKING_WORDS = 8
_WORD = re.compile(r"[a-z]{3,}")


class Candidate(NamedTuple):
    """A statement that has yet to be weighed, with the clause that it was made from and what speaks for it."""

    statement: Statement
    clause: Clause
    support: Support


def weigh(candidate: Candidate, sentences: list[str], surroundings: Surroundings) -> Statement | None:
    """Return a candidate's statement as sure or as plausible, or None if it holds only for the moment.

    Amid work, a statement about the person may be narrowed to the project. *sentences* are those of its message.
    """
    statement, clause, support = candidate
    if _is_choice(clause.plain, surroundings):
        return None
    if _ASKS_IF_RIGHT.search(clause.plain + clause.rest):
        return None
    if support == "pattern":
        return _weigh_strong_amid_work(candidate) if surroundings.is_mid_task else statement
    others = " ".join(sentences).replace(clause.text, "")
    is_task = _ASKS_FOR_WORK.match(clause.text) or (
        not statement.everywhere and passing_rules.is_about_the_screen(clause.plain)
    )
    if surroundings.is_mid_task or is_task or _is_work(others):
        return _weigh_weak_amid_work(candidate)
    if support == "guess" and not statement.everywhere and len(others) > _ASIDE_CHARS and not _is_announced(clause):
        return replace(statement, sure=False)
    return statement


def _is_work(text: str) -> bool:
    return bool(_ASKS_FOR_WORK.search(text) or _TROUBLE.search(text))


def _is_announced(clause: Clause) -> bool:
    return bool(clause.cues & {"aside", "remember", "rule", "changed"})


def _weigh_strong_amid_work(candidate: Candidate) -> Statement | None:
    """Weigh a statement that fits a strong pattern. Amid work, a wish or a proposal is mostly about the next step."""
    statement, clause, _ = candidate
    if not _says_enough(clause) or _PLANS.match(clause.plain):
        return None
    if _is_announced(clause) or statement.kind != "preference":
        return statement
    is_long_liking = (
        _CHOICE.match(clause.plain) and clause.word_count > _SHORT_LIKING_WORDS and not _GENERAL.search(clause.plain)
    )
    if is_long_liking or _PROPOSES.match(clause.plain):
        return replace(statement, everywhere=False, sure=False)
    return statement


def _weigh_weak_amid_work(candidate: Candidate) -> Statement | None:
    """Weigh a statement that no strong pattern backs, and that is said amid work. It is about that work's project."""
    statement, clause, support = candidate
    if _is_announced(clause):
        return statement
    if _PAST.match(clause.plain) or _AT_HAND.match(clause.plain) or not passing_rules.stands_alone(clause.text):
        return None
    is_personal = statement.everywhere and bool(_ABOUT_THE_PERSON.match(clause.plain))
    scoped = replace(statement, everywhere=classify_clause.names_all_projects(clause.plain) or is_personal)
    is_about_them = bool(_STATE_OF_THINGS.match(clause.plain) or clause.change)
    if support == "guess":
        return replace(scoped, sure=False) if is_about_them else None
    return replace(
        scoped, sure=is_about_them and _says_enough(clause) and not _RECENT.search(clause.plain + clause.rest)
    )


def _is_choice(plain: str, surroundings: Surroundings) -> bool:
    """Whether a clause picks one of the agent's options, or gives an opinion on something in the last reply."""
    choice = _CHOICE.match(plain)
    if not choice:
        return False
    if _OPTION_LABEL.match(choice["object"]):
        return True
    if surroundings.is_mid_task and _PARTICULAR.search(choice["object"]):
        return True
    if _GENERAL.search(choice["object"]):
        return False
    words = _WORD.findall(choice["object"])
    offered = set(_WORD.findall(surroundings.last_reply().lower()))
    repeated = [word for word in words if word in offered]
    return surroundings.is_mid_task and len(repeated) >= len(words) / 2


def _says_enough(clause: Clause) -> bool:
    """Whether a clause is long enough to be understood later."""
    return clause.word_count >= _MIN_WORDS
