"""Put a person's answer together with the question that the agent asked in a form.

A form is a tool call by which an agent asks multiple-choice questions. The tool's output holds the answers.
"""

import re
from collections.abc import Iterator

from memd.distill.rules import patterns
from memd.memories.statement import Statement

_QUESTION_AND_ANSWER = re.compile(r'"([^"\n]{10,600}\?)[^"\n]{0,200}"="([^"\n]{1,200})"')  # "Which queue?"="SQS"
_OF_THE_MOMENT = re.compile(
    r"(?i)\b(?:this|these|that|it|now|first|next|proceed|continue|go ahead|looks? (?:good|right)|ready|"
    r"(?:can|may|shall) i|should i|want me to|like me to)\b"
)
_WAYS_OF_WORK = re.compile(
    r"(?i)\b(?:framework|library|tool(?:ing)?|database|queue|convention|naming|style|format|licen[cs]e|provider|"
    r"runtime|support|host(?:ed|ing)|deploy\w*|releases?|branch(?:es|ing)|testing|where should)\b"
)
_RECOMMENDED = re.compile(r"\s*\(recommended\)", re.IGNORECASE)
_BARE_ANSWER = re.compile(r"(?i)(?:option )?\w\W*|(?:both|all|neither|none|other|skip|you decide)\b.*")
_MAX_QUESTION_CHARS = 200


def is_form(result: str) -> bool:
    """Whether a tool's output holds the answers to a form."""
    return bool(_QUESTION_AND_ANSWER.search(result))


def suggest_decisions(text: str, result: str) -> Iterator[Statement]:
    """Yield each answer in *text* that settles how the project works, with its question from the form's *result*.

    Many answers hold only for the task at hand, so each is only suggested to the person.
    """
    for asked, answer in _QUESTION_AND_ANSWER.findall(result):
        question = re.split(r"(?<=[.!]) ", asked)[-1]
        chosen = _RECOMMENDED.sub("", answer).rstrip(". ")
        is_clear = len(question) <= _MAX_QUESTION_CHARS and not _OF_THE_MOMENT.search(question)
        is_about_ways = _WAYS_OF_WORK.search(question) or patterns.TOOL.search(chosen.lower())
        is_choice = answer in text and chosen and "?" not in chosen and not _BARE_ANSWER.fullmatch(chosen)
        if is_clear and is_about_ways and is_choice:
            yield Statement(f"{question} {chosen}.", "decision", answer, sure=False)
