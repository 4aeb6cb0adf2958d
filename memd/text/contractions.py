"""Spell out English contractions and chat shorthand, so that a pattern needs one form of each."""

import re

_FORMS = {
    "can not": "can't cant cannot",
    "will not": "won't wont",
    "let us": "let's lets",
    "i am": "i'm im",
    "i have": "i've ive",
    "i would": "i'd",
    "i will": "i'll",
    "we are": "we're",
    "we have": "we've weve",
    "we would": "we'd",
    "we will": "we'll",
    "you are": "you're youre",
    "you have": "you've",
    "you will": "you'll",
    "they are": "they're",
    "it is": "it's",
    "that is": "that's thats",
    "there is": "there's theres",
    "here is": "here's heres",
    "what is": "what's whats",
    "name is": "name's",
    "please": "pls plz",
    "you": "u",
    "going to": "gonna",
    "have to": "gotta",
    "because": "bc cuz",
    **{
        f"{verb} not": f"{verb}n't {verb}nt"
        for verb in (
            "do",
            "does",
            "did",
            "is",
            "are",
            "was",
            "were",
            "has",
            "have",
            "had",
            "should",
            "would",
            "could",
            "must",
        )
    },
}
_FULL = {short: full for full, shorts in _FORMS.items() for short in shorts.split()}
_WORD = re.compile(r"[a-z']+")


def spelled_out(lower: str) -> str:
    """Return lower-case text with its contractions in full."""
    return _WORD.sub(lambda word: _FULL.get(word[0], word[0]), lower.replace("’", "'"))
