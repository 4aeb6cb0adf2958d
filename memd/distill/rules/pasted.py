"""Recognise other people's words that have no quotation marks: a short paste, or reported speech.

A short paste looks like any statement. What gives it away is a sender's name above it, a signature below it, or a
sentence beside it that asks about it or says where it is from.
"""

import re

import re2

from memd.memories.vocabulary import KIN, any_of

# Who else may speak, and where.

_PERSON = any_of(
    rf"""{KIN} cousin aunt uncle friend buddy colleague co-?worker teammate boss manager mentor lead pm cto ceo dba
    architect reviewer maintainer contributor author writer blogger commenter poster speaker client customer candidate
    applicant recruiter landlord tenant neighbou?r teacher professor student vendor guy person stranger someone
    somebody"""
)
_MODEL = any_of(
    r"""chat_?gpt gpt[\w.-]* gemini copilot grok perplexity deepseek llama mistral bard coderabbit bugbot
    claude_(?:on|in) (?:another|other|different)_(?:model|ai|llm|assistant|chatbot|agent)"""
)
_PLACE = any_of(
    r"""slack teams discord whatsapp telegram reddit twitter hacker_news hn linkedin facebook instagram mastodon bluesky
    stack_?overflow forum channel group_chat wiki readme contributing docs? documentation manual handbook guide blog
    article book tutorial page website newsletter job_(?:ad|post|posting|listing)"""
)
_TEXT = any_of(
    r"""comment review feedback remark message msg dm sms e-?mail mail letter note memo announcement ticket complaint
    reply answer advice tip claim statement opinion quote tweet toot post thread bio biography profile intro
    introduction blurb cv r[eé]sum[eé] testimonial passage paragraph sentence excerpt text wording guideline essay
    caption headline ad"""
)

# The line above a pasted message.

_NAME = r"(?:@?[^\W\d][\w.'’-]*,?(?: [A-Z(][\w.'’()/-]*){0,3})"  # Priya Nair, dave
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:\s?[AaPp][Mm])?"  # As in "3:15 PM"
_DATE = (
    r"(?:(?i:today|yesterday|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"  # As in "Today"
    r"|\d{1,4}[/.-]\d{1,2}(?:[/.-]\d{1,4})?"  # As in "3/4/26"
    r"|[A-Z][a-z]{2,8} \d{1,2}(?:th|st|nd|rd)?(?:, \d{4})?)"  # As in "Mar 4th"
)
_TIME = rf"(?:{_DATE},? (?:at )?)?{_CLOCK}"  # As in "Today at 9:14 PM"
_AGE = r"(?:\d{1,2} ?[a-z]{1,7}\.? ago|last \w+|yesterday)"  # As in "2 days ago"
_EVENT = any_of("(?i:lunch|dinner|breakfast|meeting|standup|call|flight|train|deadline|due|at|by|until)")
_SENDER_LINES = (
    rf"(?!{_EVENT}){_NAME}[\s—–·•,-]+[\[(]?(?:{_TIME}|{_AGE})[\])]?:?\s*$",  # As in "Bob 10:42 AM"
    rf"{_NAME}\s+(?:[\[(]{_TIME}[\])]|{_TIME}:\s|{_TIME}\s+(?=I\b|We\b|Always|Never))",  # As in "Sam [9:03 AM] Hello"
    rf"{_NAME} \([\w #-]{{1,20}}, {_TIME}\)",  # As in "Elena (Teams, 9:40)"
    rf"[\[(]?{_TIME}(?:, {_DATE})?[\])]?(?: -)? {_NAME}:",  # As in "[3/4/26, 09:12] Maria: Hello"
    rf"[\[(]?{_TIME}[\])]?\s*$",  # The time, on a line below the name
    rf"\S+ (?:commented|reviewed|replied|opened|left a comment|requested changes)\b.{{0,20}}(?:{_AGE}|{_DATE}|$)",
    r"(?:[\w.'’ -]{1,40} )?(?:@|u/)\w+\s*(?:[·•]|:\s)",  # As in "Jane Doe @jane · 3h"
    r"[A-Z]\w+ [A-Z]\w+ \(?@\w+\)?\s*$",  # As in "Jane Doe (@jane)"
    rf"(?i:(?:{_PERSON}|{_MODEL})(?: \d)?):\s",  # As in "Reviewer: Squash these"
)
_SENDER = re.compile(rf"\s*(?:{'|'.join(_SENDER_LINES)})")
_SENDER_CHARS = 120
_NAMED_SPEAKER = re.compile(r"\s*([A-Z][a-z]+(?: [A-Z][a-z]+)?): (?:I\b|[Mm]y\b|i\b)")  # As in "Anna: I moved"
_LABEL = re.compile(
    "(?i)"
    + any_of(
        """me context background note notes fyi btw ps update edit correction reminder remember rule preference decision
        todo fact important question problem issue goal task also again info setup status plan answer summary diet
        allergy allergies location work job home personal family tip hint warning constraint reason situation"""
    )
    + r"\b"
)
_GREETING = r"(?:^|\n)(?:hi|hello|hey|dear) (?!claude|codex|gemini|there|again)\w+,"  # As in "Hi Alex,"
_FAREWELL = any_of("best (?:best_|kind_|warm_)?regards best_wishes sincerely cheers thanks yours(?:_truly)?")
_SIGNED_MAIL = re.compile(
    rf"(?i:\n{_FAREWELL}),?\n[A-Z][\w.]*(?: [A-Z][\w.]*){{0,2}}\n\s*\S"  # Regards, a name, and then more
    rf"|(?is:{_GREETING}.{{0,1500}}\b{_FAREWELL}), [A-Z]\w+\b"  # As in "Hi Alex, ... Best, Kim"
)

# A sentence beside a paste. There are too many ways to word one, so it is known by having two kinds of cue.

_TECHNICAL = any_of(
    """error commit log warning exception code doc inline todo type memory cpu build aws user status toast alt button
    placeholder if switch return sql import main test help release"""
)
_WORK = any_of(
    r"""repo\w* project codebase code function method class file folder tests? bug error warning branch pr commit build
    app script query endpoint api feature change diff plan way time week month year morning one"""
)
_CONVEYS = any_of(
    r"""says? said saying wrote writes written put posted commented tweeted e-?mailed texted messaged dm['’]?e?d pinged
    sent left shared forwarded replied answered responded told claims? claimed suggested suggests copied pasted quoted
    saw found got received spotted came_across"""
)
_OF_WORDS = any_of(
    r"""proofread rewrite tighten polish shorten second_opinion translate summari[sz]e paraphrase reword rephrase
    fact-?check critique interpret decipher spelling grammar grammatical\w* typos? english tone sounds? rude polite
    sarcas\w+ joking kidding serious lying offensive passive.aggressive annoyed angry credible legit fake spam scam
    phishing viral true fair agree meant? thoughts answer reply respond (?:make|think)_(?:of|about)"""
)
_CUES = {
    "a text": (  # "a PR comment", but not "the error message" or "you review"
        rf"(?<![\w'’-])(?!(?:{_TECHNICAL}|i|we|you|to|please|final) )[\w'’-]+ {_TEXT}s?\b|^{_TEXT}\b"
    ),
    "someone else": rf"\b(?:{_PERSON}|{_MODEL}|he|she|him|his|(?:a|this|one) user)\b",  # As in "my cousin"
    "a place": rf"\b{_PLACE}\b",  # As in "the README"
    "pointing": (  # "this" and "the following", but not "this function"
        rf"\b(?:this|these)\b(?! (?:\w+ )?{_WORK}s?\b)|\b(?:the following|below|above)\b"
        rf"|\bthat(?:['’]s| is| was| {_TEXT})\b|\bhere['’]s\b|\bhere\W*$"
    ),
    "conveying": rf"\b{_CONVEYS}\b",  # As in "texted"
    "words": rf"\b{_OF_WORDS}\b",  # As in "rude"
}
_CUE_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _CUES.items()}
# Pairs of cues that ordinary requests have too, and that therefore show no paste.
_TOO_COMMON = (
    {"someone else", "pointing"},  # As in "Would my sister like this?"
    {"someone else", "a place"},  # As in "Add a page for each customer."
    {"a place", "pointing"},  # As in "Is this in the docs?"
    {"a place", "a text"},  # As in "Where is the comment on the page?"
)
_CHANGES_THINGS = any_of(
    r"""add remove delete drop fix update change edit address resolve implement create make(?!_(?:this|it|sense|of))
    write draft compose send post put move use keep avoid prefer stop don['’]?t do_not run open close commit push"""
)
_GIVES_TASK = re.compile(rf"(?i)^(?:(?:ok|now|please|pls|also|and|then|can you|could you),? )*{_CHANGES_THINGS}\b")
_CORRECTS_AGENT = re.compile(
    r"(?i)^you\b|\byour\b|\b(?:did|have|why \w+) you\b"  # As in "Why did you add this comment?"
    # As in "This is too long."
    r"|^(?:this|that|these) (?:\w+ ){0,2}(?:is|are|was) (?:way |still )?(?:too|not|wrong)\b"
)
_STATES = re.compile(r"(?i)\b(?:i|my|we|our|always|never)\b")
_STATES_ITSELF = re.compile(r"(?i)\b(?:i|we|always|never|from now on|remember)\b|^(?:my|our) (?:\w+ ){1,2}(?:is|are)\b")
_ABOUT_OWN = re.compile(r"(?i)(?:my|our) ")  # As in "My husband works at the post office."
_QUESTION_WORD = any_of("is are does do did was what how why who where should can could would")
_ASKS = re.compile(rf"(?i)^{_QUESTION_WORD}\b(?! not)|\?$")
_MAX_POINTER_CHARS = 160
"""A sentence that only points at a paste is short."""

# Some such sentences have one cue, in a set phrase. These patterns are for RE2.

_ANSWER = any_of("answer reply respond write_back say")
_THIS = r"(?:this|that|these|the following)"
_ENDS = r"(?: for me| please)?\s*(?:[.,?!:]|$)"
_ELSEWHERE = rf"(?:{_PERSON}|{_PLACE}|{_MODEL}|user)"
_SET_PHRASES = (
    # As in "How should I answer Bob?"
    rf"\b(?:how|what) (?:do|should|would|can|shall) (?:i|we|you) (?:best )?{_ANSWER}(?: to)?(?: \w+)?{_ENDS}",
    rf"\b(?:draft|write|suggest) (?:me )?an? (?:\w+ )?(?:reply|response|answer|comeback|apology){_ENDS}",
    r"\b(?:is|was|what does|what['’]s) (?:he|she) (?:right|wrong|correct|want|asking|on about|getting at)\b",
    # As in "Where is this from?"
    rf"\b(?:where(?: is|['’]s) {_THIS} from|(?:check|fix) the (?:spelling|grammar){_ENDS})",
    rf"\b(?:say|write|put) {_THIS} in(?:to)? \w+(?:ish|an|ese|ch|ic|ek|di|ai)\b",  # As in "Say this in German."
    rf"\bi (?:just )?(?:saw|found|got|read|received|copied) {_THIS} (?:from|on|in)\b",  # As in "I got this from Bob."
    rf"\bi (?:just )?(?:saw|found|got|read|received) (?:an?|this) {_TEXT}\b",  # As in "I found a note."
    rf"^(?:an? )?(?:new )?{_TEXT} (?:on|from|in|by) (?:\S+ ){{0,3}}[\w#]+$",  # As in "New comment on the ticket"
    rf"^is (?:the|my|our) (?:\w+ )?{_ELSEWHERE} (?:right|wrong|correct)\b",  # As in "Is the README right?"
    rf"\bwho (?:would )?(?:write|say|send)\b.{{0,20}}\b{_THIS}{_ENDS}",  # As in "Who would write this?"
    rf"\basked {_MODEL}\b",  # As in "I asked another model."
    rf"^\W*(?:[\w#]+ ){{0,2}}from (?:\w+ ){{0,3}}{_ELSEWHERE}(?:\.md)?(?:\)|,|\.?$)",  # As in "From the README"
    rf"\b(?:{_PLACE}|{_TEXT}) (?:has|had|contains|includes) {_THIS}\b",  # As in "The doc has this in it."
    rf"\b{_THIS} (?:line|part|bit|rule) (?:in|from|of) (?:\w+ ){{1,2}}{_PLACE}\b",  # As in "This line in the docs"
)
_PHRASES_AFTER_PASTE = (
    # As in "That's what Bob told me."
    rf"^(?:that|this)(?:['’]s| is| was) (?:from |what \w+ (?:\w+ ){{0,2}}{_CONVEYS})",
    rf"^that(?:['’]s| is| was) (?:\S+ ){{1,3}}{_TEXT}\b",  # As in "That's my friend's bio."
    # As in "Those are my client's wishes."
    rf"^(?:th(?:at|is)(?:['’]s| is)|th[eo]se are) (?:\w+ ){{1,2}}{_PERSON}['’]s",
    rf"^(?:<-+|←|[—–~]|--) ?(?:\w+ ){{0,3}}{_ELSEWHERE}\b",  # As in "— some guy on Reddit"
    r"^\d.* · .*\b(?:views|likes|reposts|retweets)\b",  # As in "2:31 PM · 12K Views"
)
_SET_PHRASE = re2.compile("(?i)" + "|".join(_SET_PHRASES + _PHRASES_AFTER_PASTE))
_AFTER_PASTE = re2.compile("(?i)" + "|".join(_PHRASES_AFTER_PASTE))
_CHANGES_SUBJECT = re.compile(r"(?i)(?:by the way|btw|also|anyway|unrelated|separately|for the record|remember)\b")

# Reported speech.

_SAYS = any_of(
    r"""says? said writes wrote reads thinks believes claims claimed insists insisted argues argued suggests suggested
    recommends advises advised reckons states stated mentioned (?:tells|told|keeps_telling)_(?:me|us)
    keeps_(?:saying|insisting)"""
)
_NO_ONE_ELSE = any_of("i we you to and just also already have had that which as")
_REPORTS = re.compile(
    rf"(?i)\b(?!{_NO_ONE_ELSE}\b)[\w.]+(?<!['’]ve) (?:(?:always|just|also|once|often) )?{_SAYS}\b"  # As in "Bob says"
    r"(?=,? (?:that|to|i|we|my|our|you|s?he|they|always|never|don)\b)"
    rf"|\b(?:{_PERSON}|s?he|they) (?:wants?|expects?|asked) (?:me|us) to\b"  # As in "My lead wants me to"
    r"|\baccording to\b|^(?:as )?per (?!our |my )[\w ]{1,30},|\bmeans? by\b"  # As in "According to Bob"
    rf"|\b{_PERSON}['’]s (?:rule|advice|view|opinion|motto) is\b"  # As in "My mentor's rule is"
)
_REPORTED_BEFORE = re.compile(rf"(?i), (?:(?:says|said|writes|wrote|according to) [\w ]+|(?!i |we )\w+ {_SAYS})\W*$")
_TELLS_ALL = re.compile(rf"(?i)\b(?:{_SAYS}|recommended) (?!in\b|on\b|back\b)\w")  # As in "says hello"
_OWN_CLAUSE = re.compile(r"(?i)(?:,? (?:but|so)|;) (?=(?:i|we|my|our)\b)")  # As in "..., but I"
_CLAUSE_START = re.compile(r"(?i),? (?:and|but|because|though) |[,;] ")


def names_sender(line: str, *, alone: bool) -> bool:
    """Whether a line starts a message from a chat, a tracker or a feed. *alone* says that it is the only line."""
    if _SENDER.match(line[:_SENDER_CHARS]):
        return True
    speaker = _NAMED_SPEAKER.match(line)
    # A program may put the user's own name before all that they say.
    return speaker is not None and not alone and not _LABEL.search(speaker[1])


def without_signed_mail(text: str) -> str:
    """Return what follows a pasted mail's signature, or all of *text* if it has none.

    People do not go on writing after their own signature, so one with more text after it is someone else's.
    """
    if "," not in text and "\n" not in text:
        return text
    signature = _SIGNED_MAIL.search(text)
    return text[signature.end() - 1 :] if signature else text


def without_paste(sentences: list[str]) -> list[str]:
    """Leave out the sentences that another sentence asks about, or says to be from elsewhere."""
    if len(sentences) == 1 and not _ASKS.search(sentences[0]):
        return sentences
    pointer = next((position for position, sentence in enumerate(sentences) if _points_at_paste(sentence)), None)
    if pointer is None:
        return sentences
    before = sentences[:pointer]
    rest = sentences[pointer + 1 :]
    resumed = next((position for position, sentence in enumerate(rest) if _CHANGES_SUBJECT.match(sentence)), len(rest))
    paste_follows = any(_STATES.search(sentence) and not sentence.endswith("?") for sentence in rest[:resumed])
    if paste_follows and not _AFTER_PASTE.search(sentences[pointer]):
        return before + rest[resumed:]
    return [sentence for sentence in before if _CHANGES_SUBJECT.match(sentence)] + rest[resumed:]


def without_reported_speech(sentence: str) -> list[str]:
    """Return the parts of a sentence that do not tell what someone else says."""
    if _REPORTED_BEFORE.search(sentence):
        return []
    report = _REPORTS.search(sentence)
    if not report:
        return [sentence]
    parts = []
    if earlier_clauses := list(_CLAUSE_START.finditer(sentence, 0, report.start())):
        parts.append(sentence[: earlier_clauses[-1].start()])
    if own := _OWN_CLAUSE.search(sentence, report.end()):
        parts.append(sentence[own.end() :])
    return parts


def _points_at_paste(sentence: str) -> bool:
    """Whether a sentence asks about a text that is beside it, or says where that text is from."""
    if len(sentence) > _MAX_POINTER_CHARS:
        return False
    if _SET_PHRASE.search(sentence):
        return True
    if _GIVES_TASK.match(sentence) or _CORRECTS_AGENT.search(sentence):
        return False
    if not _ASKS.search(sentence) and (_STATES_ITSELF.search(sentence) or _says_what_was_told(sentence)):
        return False
    cues = _find_cues(sentence)
    if _ABOUT_OWN.match(sentence) and cues.isdisjoint({"conveying", "pointing"}):
        return False
    return len(cues) >= 2 and cues not in _TOO_COMMON


def _find_cues(sentence: str) -> set[str]:
    """Return the kinds of cue in a sentence. A word such as "reply" counts once."""
    kind_by_end = {}
    for kind, pattern in _CUE_PATTERNS.items():
        if cue := pattern.search(sentence):
            kind_by_end[cue.end()] = kind
    return set(kind_by_end.values())


def _says_what_was_told(sentence: str) -> bool:
    """Whether the other person's words are in the sentence itself, as in "My boss says hello"."""
    return bool(_TELLS_ALL.search(sentence)) and not _CUE_PATTERNS["pointing"].search(sentence)
