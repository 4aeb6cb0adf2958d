"""The parts that several of the distiller's patterns are built from."""

from memd.memories.vocabulary import ADVERBS, any_of

# Subjects, each with any adverbs and the space after them.
SPEAKER = f"i {ADVERBS}"
I_AM = f"(?:i {ADVERBS})?am {ADVERBS}(?:not )?{ADVERBS}"
I_DO_NOT = f"i {ADVERBS}(?:do not|never|will not|no longer) {ADVERBS}(?:ever )?"
WE = f"(?:we|(?:the|our|my) (?:\\w+ )?team) {ADVERBS}"

WORD = r"(?:[\w./'@+#-]+ )"
"""Any one word or path, with the space after it."""

PERCEIVING = any_of(
    r"""get got see saw seen hear\w* forget forgot know knew thought said told asked meant wanted noticed understood
    end_up seem have_to had did was been mind reach\w* receiv\w* mess confus\w* wonder\w* need_(?:you|to|the|a)
    \w+ed(?<!eed)"""
)
"""Verbs that tell what happened to someone, and so give no rule: "I always get this error"."""

STATIVE = any_of(
    r"""is are has have runs? uses? lives? listens? works? speaks? owns? supports? targets? requires? needs? deploys?
    ships? goes go expires? starts? ends? lasts? happens? holds? stores? sits? handles? serves? takes? allows? does
    can_not moved changed depends? comes? talks? belongs? loves? likes? hates? prefers? eats? must rotates? resets? only
    closes? opens? freezes? manages? maintains? reviews? approves?"""
)
"""Verbs that say how things are."""

_TEMPORARY_STATE = any_of(
    r"""done ready fine ok good great here back up\b gone late busy out\b too\b a_mess that to\b about how why what
    whether open\b green merged attached finished asleep away sick"""
)
_ONGOING = r"\w+ing\b(?! (?:on|in) )"  # "failing", but not "running on" a server
NOT_TEMPORARY = rf"(?! (?:not |still |now )?(?:{_ONGOING}|{_TEMPORARY_STATE}))"
"""Follows a verb, and rules out a state of the moment: "our build is green"."""

ABOUT_THE_CONVERSATION = any_of(
    r"""question guess point concern idea bad mistake fault understanding thinking plan hunch theory suspicion worry
    issue problem request take impression assumption suggestion answer tests? code changes? pr commit branch build
    output input function script query error fix attempt diff message prompt first last next"""
)
"""After "my" or "our", these name something in the present conversation or task."""
