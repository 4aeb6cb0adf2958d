"""The patterns of the rules and reasons that people state in passing, amid work.

A comment above a pattern is a sample of what it matches. A group's `kind` is the kind of memory that it makes.
"""

import re
from typing import NamedTuple

from memd.distill.rules import patterns
from memd.memories.vocabulary import IMPERATIVE, any_of
from memd.protocol import Kind

_ROUTINE = any_of(
    r"""commit push merge rebase amend squash force[_-]?push deploy publish release skip bypass mock hard-?code disable
    suppress run use add edit touch modify delete remove create write include mention install ask store check_in"""
)
_FOR_GOOD = any_of(
    r"""directly ever anywhere any_?more automatically yourself by_hand manually without_(?:asking|my|me|\w+ing) unless
    (?:to|on|into)_(?:main|master|trunk|prod\w*) in_(?:this|our)_(?:repo\w*|project|code_?base|app)
    (?:in|to|from)_(?:commits|commit_messages|prs|tests)"""
)
_LIMIT = any_of(
    r"at_(?:least|most) (?:a_)?(?:minimum|maximum|max|min)(?:_of)? (?:more|less|longer|fewer)_than under below"
)
_ON_PURPOSE = any_of("on_purpose intentionally deliberately by_design explicitly for_a_reason")
_MUST = r"(?:should|must|shall|need to|needs to|have to|has to|ought to)"
_WORD = r"(?:[\w./`'@-]+ )"
_UNIT_OF_WORK = any_of("changes? commits? prs? pull_requests? features? releases? branch(?:es)? migrations? endpoints?")
_PERCEIVING = any_of("know think see understand get remember recall worry forget find believe mind reproduce seem miss")
_NEXT_STEP = any_of(r"also now just then add fix update check do create change see look test delete remove \w+ly have")
_IN_ALL_CASES = any_of(r"ever(?=,|$) whe[nr]ever_(?:possible|(?:we|you)_can) at_all_times as_a_rule")
_A_VALUE = r"(?:be |have )?(?:a|an|the|null|nil|true|false|empty|\d+|happen\w*)\b"
_TOOL = patterns.TOOL.pattern
_NO_OBJECT = r"(?!(?:it|this|that|these|those|them|one|any of|to|so|the same)\b)"


class PatternGroup(NamedTuple):
    """Patterns for statements of one kind. Unless the group is `sure`, a match is only suggested to the person."""

    kind: Kind
    sure: bool
    pattern: re.Pattern[str]
    """It matches from the start of the statement, in lower case with contractions spelled out."""


def _group(kind: Kind, *alternatives: str, sure: bool) -> PatternGroup:
    return PatternGroup(kind, sure, re.compile("|".join(alternatives)))


_SURE_RULES = _group(
    "preference",
    # Never edit the lock file.
    rf"(?:(?:we|you|let us) )?(?:{_MUST} )?(?:always|never) "
    rf"(?:{IMPERATIVE}|{_ROUTINE}|prefer|be \w+ed) {_NO_OBJECT}\S+",
    # Keys must not be logged.
    rf"{_WORD}{{1,5}}(?:{_MUST} (?:always|never)|must not|are not allowed to) (?!{_A_VALUE})\w+ ",
    # Don't push to main.
    rf"(?:(?:(?:make sure |ensure )?you |we )?(?:do|should)|(?:we|you) can) not (?:just )?{_ROUTINE} "
    rf"(?:{_NO_OBJECT}.*\b)?{_FOR_GOOD}\b",
    # No file should have more than 500 lines.
    rf"(?:(?:we|no \w+|(?:all|every|each) [\w ]{{1,25}}) (?:{_MUST}|will)|keep (?:all |every )?\w+s) .*\b{_LIMIT} \d",
    # You should ask before deleting.
    rf"(?:you|claude|codex|gemini|the agent|agents) {_MUST} (?:ask|check with|confirm|only) ",
    # Next time, ask first.
    r"(?:next time|in (?:the )?future|from now on|going forward),? (?:please )?"
    rf"(?:always|never|do not|just|only|make sure|{IMPERATIVE}|(?:we|you) {_MUST})\b .* ",
    # No emojis in commit messages.
    r"no [\w -]{3,40} (?:in|for|across) "
    r"(?:(?:this|our) (?:repo\w*|project|code ?base|app|product|code|docs)|commits|commit messages|prs)\b",
    # Every change has to go through review.
    rf"(?:all|every|each) (?:new )?{_UNIT_OF_WORK} (?:{_MUST}|needs?|requires?) (?!pass)\w+ .* ",
    # You need to rebuild after any schema change.
    rf"(?:you|we) {_MUST} .*\b(?:(?:after|before) (?:\w+ing )?(?:any|every|each)|whenever|every time)\b",
    r"(?:the|our) (?:convention|rule|policy)(?: here| for \w+(?: \w+)?)? is (?!not\b|\w+ing\b)\S+ ",
    # The snapshot should not be edited, ever. We should use typed ids wherever we can.
    rf"(?:{_WORD}{{1,5}}{_MUST}|{IMPERATIVE}|prefer|avoid) {_NO_OBJECT}.*\b{_IN_ALL_CASES}\b",
    r"we (?:use|are using|should use|should be using) .*\beverywhere\b",
    # Keep each commit small.
    rf"keep (?:all|each|every) (?:of )?(?:the |our )?{_UNIT_OF_WORK} \w+",
    # Our guiding principle is to fail early.
    r"(?:the|our) (?:overriding|overarching|guiding|core|golden|general|number one) "
    r"(?:directive|principle|priority|rule|requirement|constraint) is ",
    # Use uv, not pip.
    rf"(?:please )?use {_TOOL},? (?:and )?(?:not|instead of|rather than) {_TOOL}$",
    sure=True,
)
_SURE_DECISIONS = _group(
    "decision",
    # We pinned the driver on purpose.
    rf"we (?:\w+ ){{0,12}}?{_ON_PURPOSE}\b",
    rf"{_WORD}{{1,6}}(?:is|are|was|were) .*\b(?:on purpose|intentional(?:ly)?|deliberate(?:ly)?(?! \w+ \w+)|"
    r"by design)\b",
    # We don't support Windows.
    r"we (?:do not|never|no longer) (?:ever )?"
    rf"(?:use|support|allow|ship|maintain|commit|mock|gitignore|deploy) {_NO_OBJECT}",
    rf"we do not (?:have|need|do) {_NO_OBJECT}.*\bany ?more\b",
    r"we do not (?:need|care about|have to keep) (?:any |the )?backwards?[ -]?compat",
    # We vendor the parser because upstream is gone.
    rf"we do not want {_NO_OBJECT}\S+ .*\b(?:because|since|as it|which is|too \w+)\b",
    rf"we (?:use|keep|store|pin|vendor) {_NO_OBJECT}.*\b(?:because|since|so that|to (?:not|avoid))\b",
    sure=True,
)
_PLAUSIBLE_RULES = _group(
    "preference",
    # Don't use jargon.
    rf"(?:(?:we|you|i) )?(?:do|should|must|can) not (?:want |like |need to |ever )?(?!{_PERCEIVING})\w+ \S+ ",
    rf"let us (?:not (?:use|add|store|mock|commit|depend)|keep|avoid|stick (?:to|with)) {_NO_OBJECT}\S+ \S+ ",
    r"no (?!need|idea|problem|worries|wait|longer|matching|such|(?:i|we|it|that|this|the|let|you|just|but) )\w+ \w+",
    # Every package needs an owner.
    rf"(?:all|every|each|any|no) [\w ]{{1,25}} (?:{_MUST}|needs?|requires?|go(?:es)?) .* ",
    rf"(?:we|you) (?:should|must|shall) (?!{_NEXT_STEP}\b)\w+ .* ",
    rf"(?:we|you) {_MUST} (?!fix).*\b(?:every|each|any|all|always|never|only|before|whenever)\b",
    # Fixtures should be kept in one folder.
    rf"(?!{IMPERATIVE} (?:which|what|if|whether|how))"
    rf"{_WORD}{{1,6}}{_MUST} (?:(?:be|only|not|always|never) )+"
    r"(?:\w+ed|done|kept|run|written|in|on|use|have|contain)\b .* ",
    rf"only {_WORD}{{1,5}}(?:{_MUST}|can|may) ",
    # Avoid global state.
    r"(?:(?:please|you|we) )?(?:always|never|avoid|prefer|stop \w+ing|keep|stick to|only use) "
    rf"{_NO_OBJECT}(?!\w+ed\b)\w+ .* ",
    r"(?:let us |please |we |you should )?(?:use|call \w+|name \w+|rename .* to) "
    r".*\b(?:instead|not|rather than|everywhere)\b",
    # Run the linter before you commit.
    rf"(?:please |(?:make sure|ensure|remember) (?:to |you )?|you (?:{_MUST}|forgot to) )?{IMPERATIVE} .*\b"
    r"(?:before (?:you |we )?(?:commit|push|merg|releas|open|creat)|(?:every|each) time|whenever|as (?:usual|always))",
    rf"(?:when|after|before) (?:you |\w+ing ).* (?:also|please|make sure (?:to|you)|remember to) {IMPERATIVE} ",
    r"(?:make sure|ensure|be sure) (?:that |to )?(?:you )?(?:always|never|do not|not|only) .* ",
    r"do not forget to \w+ .* ",
    # It is better not to cache secrets.
    rf"(?:it is|its) (?:better|best|safer) (?:not to|to (?:not|never|always|avoid)) \w+ {_NO_OBJECT}",
    # Fix any typos that you notice.
    rf"{IMPERATIVE} (?:up )?(?:any|whatever) .*\byou (?:notice|see|find|come across|touch)\b",
    # I'd rather have small commits.
    r"i (?:prefer|would rather|would prefer|expect|always|never|usually) .* .* ",
    r"i want (?:all|every|no|you to (?:always|never|stop)) .* .* ",
    sure=False,
)
_PLAUSIBLE_FACTS = _group(
    "fact",
    r"that is (?:why|the reason) (?:we|i) .* ",
    r"the (?:idea|point|goal|principle|intention|reason)(?: \w+){0,4}? is (?:that|to) .* ",
    # For releases we use tags.
    r"(?:(?:for|in|on) [\w -]{3,30} )?we (?:only |always |usually |already |still |now )?"
    r"(?:use|keep|store|run|support|deploy|release|follow|treat|call|want to (?:keep|support|commit)|have no|are not) "
    rf"{_NO_OBJECT}.* ",
    r"we (?:have )?(?:removed|dropped|renamed|moved|switched|decided|chose|agreed|deprecated) .* .* ",
    r"(?:our|my) \w+ (?:\w+ )?(?:is|are|has|have|runs?|uses?) (?!\w+ing\b).* ",
    r"i (?:use|run|am on|am using) .*\d",
    r"(?:there is )?no need (?:to|for) .*\b(?:compat\w*|migrat\w+|ask\w*|because|since|ever)\b",
    # The test logins are in e2e/.env.
    rf"(?!(?:i|we|there) )(?:{_WORD}{{1,5}}(?:is|are|lives?)|you can find .*) (?:in|at|under) .*(?:[\w ]\.\w|/)",
    # Staging is on port 8443, not 443.
    rf"(?!(?:i|we|you|there) ){_WORD}{{1,6}}(?:is|are|uses?|lives?|runs?|goes|go) (?!not )"
    r"(?:\S+ ){1,6}(?<! but )(?<! and )(?<! or )not \S+(?: \S+){0,4}$",
    # The checks can be run with the --offline flag.
    rf"{_WORD}{{1,4}}can be \w+ .*\b(?:with|using|via) (?:the )?`?(?:--|make |npm |pnpm )",
    # That folder is generated.
    rf"{_WORD}{{1,6}}(?:is|are|(?:has|have) not been) (?:the source of truth|deprecated|obsolete|protected|read-only|"
    r"(?:auto-?)?generated|(?:not )?(?:yet )?released|(?:only )?meant (?:to|for)|(?:only|never) (?:for|used|run))",
    sure=False,
)
PATTERN_GROUPS = (_SURE_RULES, _SURE_DECISIONS, _PLAUSIBLE_RULES, _PLAUSIBLE_FACTS)
"""The first group that matches decides."""
