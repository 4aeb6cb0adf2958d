"""Find the few words that name a piece of work: the task in a prompt, or the deed in a reply.

A *task* is a request to do something, as opposed to a question, a remark or a paste. Trailing comments are samples.
"""

import re

from memd.text import prompts, replies

_OPENING_CHARS = 400
_REPLY_CHARS = 600
_REPLY_SENTENCES = 4
_MIN_DEED_WORDS = 4
_MIN_REMARK_SUBJECTS = 2

_VERBS = """add address adjust allow analyse analyze apply audit avoid build bump cache change check clean compare
    consolidate convert create debug delete deploy disable document drop enable ensure extend extract finish fix
    generate handle hide implement improve include install introduce investigate look make merge migrate move optimise
    optimize port prevent rebase reduce refactor release remove rename reorder replace research resolve restore revert
    review rewrite run set simplify sort speed split strengthen support switch test translate update upgrade use verify
    write"""
_ORDER = re.compile(rf"(?i)(?:{'|'.join(_VERBS.split())}) (?!(?:is|are|was|has|fails|failed)\b)")
_INTERJECTION = r"(?:yes|yeah|yep|yup|ok|okay|alright|cool|great|nice|good|sure|hmm+|oh|ah|and|also|so|then|now|please)"
_LEAD = re.compile(rf"(?i)(?:{_INTERJECTION}[\s,.:;!–—-]++|\d{{1,2}}[.)] |[-*] )*+")  # Yeah, and
_ASKING = re.compile(
    r"(?i)(?:(?:can|could|would|will) you|(?:can|could|shall) we|let['’]?s|go ahead and"
    r"|(?:i think )?(?:we|you) (?:need to|should|must)|i(?:['’]d like| would like| want| need)(?: you)? to) "
    r"(?:(?:please|also|maybe|just|now|first|then|quickly) )*+"
)
_POINTING = re.compile(  # Add this to the manual
    r"(?i)\w+ (?:it|them|those|these|this|that)"
    r"(?:\W*$|[,.:?!]| (?:to|in|into|for|then|with|and|on|up|as|too|again|please|now|if|but)\b)"
)
_ONLY_TELLS = re.compile(r"(?i)(?:explain|tell|show|remind|clarify|confirm|describe|see|think|be|have)\b")
_SENTENCE_END = re.compile(r"[.?!]{1,3}(?:\s|$)|\n")
_CLOSING_COURTESY = re.compile(r"(?i),? (?:please|for me)$")
_PASTE = re.compile(
    r"[^\w\"'`@#/(]|https?:|\S{1,200}:\d+"  # --- FAIL, {"time": …} or app.py:12
    r"|\d{4}[-/]\d\d|\d\d?:\d\d|(?:\w*Error|error|remote|fatal|panic|Traceback)\b[: ]"
)

_DEEDS = """added adjusted bumped changed consolidated converted created deleted disabled documented dropped enabled
    enhanced extended extracted fixed implemented improved introduced merged migrated moved refactored removed renamed
    reordered replaced restored reverted rewrote simplified split switched updated upgraded wrote"""
_DEED = re.compile(
    r"(?i)(?:#{1,6} |\d\. |[-*] |done\W+)?(?:I(?:['’]ve| have)? (?:also |now )?)?"  # I've added
    rf"(?P<deed>(?:{'|'.join(_DEEDS.split())}):? (?!it\b|them\b|th(?:is|at)\b|files?\b).*)"
)


def task_in(prompt: str) -> str:
    """Return a prompt from where it names its task, without "ok, can you", or "" if it does not start with a task."""
    opening = prompt[:_OPENING_CHARS]
    lead = _LEAD.match(opening)
    words = opening[lead.end() :] if lead else opening
    asking = _ASKING.match(words)
    words = words[asking.end() :] if asking else words
    if not (asking or _ORDER.match(words)) or _POINTING.match(words) or _ONLY_TELLS.match(words):
        return ""
    sentence = _SENTENCE_END.split(words, maxsplit=1)[0]
    least_subjects = 2 if sentence.lower().startswith(("do ", "go ")) else 1  # "Do length only" picks an option.
    if len(prompts.subject_words(sentence)) < least_subjects:
        return ""
    return _CLOSING_COURTESY.sub("", sentence) if asking and not sentence.rstrip().endswith(":") else words


def is_paste(prompt: str) -> bool:
    """Whether a prompt starts with a link, or with what a program printed."""
    return bool(_PASTE.match(prompt))


def stands_alone(prompt: str) -> bool:
    """Whether the start of a prompt, be it a task, a question or a remark, means something outside its conversation."""
    if task_in(prompt):
        return True
    if is_paste(prompt):
        return False
    subjects = prompts.subject_words(prompt[:_OPENING_CHARS])
    return prompts.names_a_task(prompt) or len(subjects) >= _MIN_REMARK_SUBJECTS


def deed_in(reply: str) -> str:
    """Return the first of a reply's opening sentences that says what was changed, such as "Added a retry", or ""."""
    opening = reply[:_REPLY_CHARS].partition("```")[0].replace("**", "")
    for start, end in replies.sentence_spans(opening)[:_REPLY_SENTENCES]:
        said = _DEED.match(opening, start, end)
        deed = said["deed"].rstrip(".: ") if said else ""
        if len(deed.split()) >= _MIN_DEED_WORDS and prompts.subject_words(deed):
            return deed[0].upper() + deed[1:]
    return ""
