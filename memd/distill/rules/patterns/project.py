"""Patterns for what people say about their work: open items, decisions, rules and facts.

Each dict maps a sample clause to a pattern that matches it. Clauses are in lower case, with contractions spelled out.
`Rule` in rule.py explains the flags, such as `weak` (the classifier must agree) and `named` (a name must occur).
"""

from memd.distill.rules.patterns.parts import ABOUT_THE_CONVERSATION, NOT_TEMPORARY, PERCEIVING, STATIVE, WE, WORD
from memd.distill.rules.patterns.rule import make_rule
from memd.memories.vocabulary import ADVERBS, ATTRIBUTE, KIN, NUMBER, any_of

_KEPT = any_of(
    """hosted deployed stored kept located written owned maintained managed called generated pinned frozen served built
    cut rotated capped limited backed_up"""
)
_IS_KEPT = rf"(?:is|are) (?:\w+ly |all |now |always )?{_KEPT} ?(?:on|at|in|by|under|to|from|with|every|via)?"
_LOCATING = (
    r"(?:(?:runs?|listens?) (?:on|at|in|every|nightly|daily|behind|under)"
    r"|(?:lives?|sits?) (?:in|at|on|under|behind)"
    rf"|{_IS_KEPT}"
    r"|(?:is|are) (?:now )?(?:on port|read-only|deprecated|off[ -]limits|the source of truth|due)"
    r"|(?:has |have )?moved to|belongs? to|owns|maintains|expires? (?:on|in|after|every)"
    r"|(?:goes|go) (?:out|through|live)|resets? (?:every|at|on))"
)
"""Verbs that say where something is, whose it is, or when it happens."""
_CHOOSING = any_of(
    r"""chose chosen picked settled_on opted standardi[sz]ed(?:_on)? adopted voted landed_on committed_to ruled_out
    went_with gone_with ended_up_(?:going_with|choosing|picking) made_the_(?:call|decision) signed_off_on"""
)
_CHANGING = any_of("switched migrated moved replaced renamed dropped ditched deprecated upgraded stopped_using swapped")

# What follows "always" or "never" in a rule is a verb in the imperative, which is known by what it is not.
_NOT_A_VERB = r"(?:the|a|an|on|in|at|when|again|ever again|null|true|false|happy|nice|good|fun|ending)\b"
_INFLECTED = r"\w+[^s\W]s\b|\w+ing\b(?<!bring)(?<!ping)"  # fails, failing
_COMMAND = rf"(?!{PERCEIVING}\b|{_NOT_A_VERB}|{_INFLECTED})[a-z-]+"
_NOT_A_FEATURE = (  # "Always show the sidebar" asks for a feature.
    r"(?!(?:show|display|render|redirect|hide|return|open|expand|highlight|enable|disable)"
    r" (?:the|a|an|null|true|false|\d+)\b)"
)
_PLEASE = (
    r"(?:(?:please|you (?:should|must|can|need to|have to)|(?:make|be) sure (?:to|you|that you)|remember to|"
    r"i (?:want|need|expect|would like) you to|try to) )?"
)

OPEN_ITEMS = make_rule(
    "open_item",
    {
        "we still need to rotate the key": (
            r"(?:(?:we|i|someone|somebody) )?still (?:needs? to|have to|has to|have got to|owe|have not|need an?)"
        ),
        "remind me to renew the domain": (
            r"remind (?:me|us) (?!(?:what|how|why|where|which|who|of|again)\b)(?:[\w ]{1,25}? )?(?:to|about|that)"
        ),
        "do not let me forget the tax return": r"do not let (?:me|us) forget(?= \w+ \w+)",
        "we are parking the redesign until june": (
            r"(?:(?:we|i) (?:are|am|have) )?(?:shelv|park|defer+|postpon|tabl|punt|putt)(?:ing|ed)"
            r"(?: on| off)?(?=.* (?:till?|until|for now|for later|to next) ?)"
        ),
        "the redesign can wait until june": (
            rf"(?!it\b){WORD}{{1,7}}(?:can wait (?:till?|until)|(?:will have|has) to wait|(?:has|have) yet to|"
            r"remains? to be (?:done|built|written)|(?:is|are) (?:postponed|deferred|on hold|left for))"
        ),
        "put dark mode on the backlog": r"(?:put|add) (?=.* (?:on|to) (?:the|my|our) (?:backlog|to-?do list)$)\w+",
        "i owe sam a review": r"(?:i|we) (?:still )?(?:owe|(?:have )?promised)",
        "the audit is still outstanding": (
            rf"{WORD}{{1,6}}(?:is|are) still (?:outstanding|unresolved|to be done|on (?:my|our|the)"
            r" (?:list|plate|backlog))"
        ),
        "the docs still need updating": rf"{WORD}{{1,6}}still (?:needs?|has|have) (?:to be \w+|\w+ing)",
    },
)

DECISIONS = make_rule(
    "decision",
    {
        "we decided to drop redis": (
            rf"(?:{WE}|i {ADVERBS})?(?:have |has |had )?{ADVERBS}(?:decided|agreed|settled on|landed on|opted|"
            r"standardi[sz]ed on|made (?:up (?:my|our) minds?|the call))"
            r"(?! (?:with|nothing|to (?:just|try|look|ask|check|see|re(?:run|start)|have|wait)\b))"
        ),
        "postgres was chosen for billing": (
            rf"(?!it\b){WORD}{{1,5}}(?:(?:was|were|has been) (?:chosen|picked|selected|adopted|approved)"
            r" (?:to|for|as|over)|won (?:out )?over)"
        ),
        "the plan is to stay on python 3.11": (
            r"(?:the|our) (?:agreed |final )?plan is to(?=.* (?:keep|stay|move|migrate|drop)\b)"
        ),
        "we went with postgres": rf"{WE}(?:have |has |had )?{ADVERBS}{_CHOOSING}",
        "the decision is to ship monthly": (
            r"(?:the|our|my) (?:final )?(?:decision|consensus) (?:is|was)(?= (?:to|that) )"
        ),
        "it was agreed that we ship monthly": r"it (?:was|has been) (?:decided|agreed)",
        "let us stick with rest for the api": (
            rf"(?:we are|we will|we will be|let us) {ADVERBS}(?:going with|go with|stick(?:ing)? (?:with|to)|"
            r"standardi[sz](?:e|ing) on|settl(?:e|ing) on|staying (?:on|with)|adopt(?:ing)?)(?! the (?:plan|default))"
            r"(?=.* .* )"
        ),
    },
)

NAMED_CHOICES = make_rule(
    "decision",
    {
        "we switched to pnpm": rf"{WE}(?:have |has )?{ADVERBS}{_CHANGING}",
        "we will use postgres": (
            rf"(?:we are|we will|we will be|we are going to) {ADVERBS}(?:not )?(?:use|keep(?:ing)?|switch(?:ing)?|"
            r"mov(?:e|ing)|migrat(?:e|ing)|dropping|drop|replac(?:e|ing)|supporting|support|going with)"
        ),
        "i am going with postgres": (
            rf"(?:let us|i am|i will|i have) {ADVERBS}(?:go with|going with|chosen|stick(?:ing)? with|(?:use|switch to)"
            r"(?=.* (?:for (?:all|every|the|our)|as (?:the|our)) ))"
        ),
        "i chose postgres": rf"(?:i {ADVERBS}(?:chose|picked|went with)|going with|sticking with)",
    },
    named=True,
    weak=True,
)

WORKING_RULES = make_rule(
    "preference",
    {
        "always run the linter": (
            rf"{_PLEASE}(?:always|never(?: ever)?|do not ever|under no circumstances) "
            rf"{ADVERBS}{_NOT_A_FEATURE}{_COMMAND}"
        ),
        "stop adding comments": r"(?:stop|quit) (?!(?:running|working|polling|watching|everything|trying)\b)\w+ing",
        "prefer composition over inheritance": r"(?:prefer|favou?r)(?=.* (?:over|to|rather than|instead of) )",
        "do not push when you are unsure": (
            r"(?:do not|no) (?=.*\b(?:in any project|whenever|when (?:we|i|you)|ever)\b)\w+"
        ),
        "ask me before deleting files": (
            r"(?:remember to|make sure to|ask me|check with me)(?=.*\b(?:every|all|any|before \w+ing)\b)"
        ),
        "default to json for output": r"default to(?=.* (?:when|for|unless) )",
        "we always squash commits": (
            rf"{WE}(?:always|never|only|usually|normally|prefer|avoid|follow|require|"
            r"do not (?:ever )?(?:use|allow|do|commit|deploy|merge|support|mock|write|ship))"
            rf"(?! (?:{PERCEIVING}|have|need|want)\b)"
        ),
        "we use pnpm": rf"{WE}use(?! (?:the|a|an|to) (?!.* (?:for|convention|style|format)\b))",
        "secrets must never be logged": (
            rf"(?!the (?:button|page|modal|function|field|input|list|form|\w+bar)\b){WORD}{{1,5}}must (?:always|"
            r"never|not ever)"
        ),
        "migrations should always be reversible": (
            rf"(?!the ){WORD}{{0,3}}\w+s (?:should|are|have to|need to) (?:always|never)"
            r"(?! (?:be )?(?:visible|shown|\w+ing)\b)"
        ),
        "all commits must be signed": (
            r"(?:all|every|each|any) (?:new |public |our )?(?:prs?|pull requests?|commits?|commit messages?|code|"
            r"migrations?|endpoints?|functions?|releases?|changes?|tests?|modules?|services?|deploys?|branch\w*|"
            rf"files?|docs) {WORD}{{0,3}}?(?:must|needs?|has to|have to|requires?|go(?:es)? through)"
        ),
        "no emojis in this repo": (
            r"(?:no|do not (?:use|add)|only use|use|avoid)(?=.* (?:in|for|across) (?:this|our|any|my|all)"
            r"(?: of my| my)? (?:repo\w*|projects?|code ?base)\b|.*\bever$|.*\banywhere$)"
        ),
    },
)

PROJECT_FACTS = make_rule(
    "fact",
    {
        "our backend runs on fly": (
            rf"our (?!{ABOUT_THE_CONVERSATION} (?:is|are)\b){WORD}{{1,4}}?{ADVERBS}{STATIVE}{NOT_TEMPORARY}"
        ),
        "we deploy on fridays": (
            rf"{WE}(?:deploy|release|ship|host|target|support|store|keep|track|run|manage|bill|operate|sell|pin|tag|"
            rf"name|squash|rebase|are (?:an?|based|hosted)|have (?:an? |{NUMBER} )?{WORD}?{KIN})(?! into)"
        ),
        "the config lives in etc": (
            r"(?!(?:it|there|you|i|we|he|she|which|make|let|check|ensure|so|see|verify|test)"
            rf"\b){WORD}{{1,5}}?{ADVERBS}{_LOCATING}"
        ),
        "this repo uses pnpm": (
            r"(?:this|the) (?:repo\w*|project|code ?base|monorepo) (?:uses|targets|follows|requires|supports|is an?)"
        ),
    },
    weak=True,
)

PROJECT_VALUES = make_rule(
    "fact",
    {
        "we are on python 3.12": rf"(?:we are|we are still) {ADVERBS}(?:on|using|running)",
        "the staging port is 8443": (
            r"(?:the )?(?:prod\w*|staging|default|main|release|primary|base|api|on-?call|support|launch|project|"
            rf"sprint|team|rate|minimum|max\w*) {WORD}{{0,3}}?{ATTRIBUTE} {ADVERBS}(?:is|are){NOT_TEMPORARY}"
        ),
    },
    weak=True,
    named=True,
)
