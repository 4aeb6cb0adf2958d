"""Spell out English contractions and chat shorthand, so that a pattern needs one form of each."""

_NEGATED_VERBS = "do does did is are was were has have had should would could must"
_SHORT_FORMS = {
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
    **{f"{verb} not": f"{verb}n't {verb}nt" for verb in _NEGATED_VERBS.split()},
}
"""Each full form, with the short forms that stand for it."""


def _full_forms() -> dict[str, str]:
    """Return the full form of each short one, also with punctuation after it, since text is only split at spaces."""
    full_forms = {}
    for full, shorts in _SHORT_FORMS.items():
        for short in shorts.split():
            for punctuation in ("", *",.?!;:"):
                full_forms[short + punctuation] = full + punctuation
    return full_forms


_FULL_FORMS = _full_forms()


def expand_contractions(lower: str) -> str:
    """Return lower-case text with its contractions in full."""
    words = lower.replace("’", "'").split(" ")
    return " ".join(map(_FULL_FORMS.get, words, words))  # Each word is its own default.
