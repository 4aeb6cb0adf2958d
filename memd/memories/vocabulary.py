"""Classes of English words, as parts from which the distiller and the comparison of memories build their patterns.

The distiller is what finds lasting statements in people's messages.
"""

import re

import re2


def any_of(words: str) -> str:
    """Return a pattern for any of *words*, which white space separates. An underscore in one stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', ' ')})"


# Any adverbs, each with the space after it: "really still " in "i really still like".
ADVERBS = (
    r"(?:(?:\w+ly|also|now|still|just|very|much|quite|always|often|rather|kind of|no longer|all|both|since) ){0,8}"
)
# What a person works as.
ROLE = any_of(
    r"""engineer developer dev programmer designer manager scientist analyst architect researcher student teacher
    professor lecturer nurse doctor lawyer accountant consultant contractor freelancer founder co-?founder cto ceo
    director lead writer editor journalist translator sre pm admin administrator sysadmin tester intern officer chef
    pharmacist dentist vet therapist librarian mechanic electrician plumber photographer pilot postdoc owner maintainer
    head \w+ologist \w+ician recruiter marketer paramedic midwife surgeon driver farmer carpenter artist"""
)
# Family, household and pets.
KIN = any_of(
    """wife husband partner spouse girlfriend boyfriend fiancee? sons? daughters? kids? child(?:ren)? baby toddlers?
    twins mother mum mom father dad parents sisters? brothers? grand(?:mother|father|ma|pa|son|daughter) roommate
    flatmate dogs? cats? pupp(?:y|ies) kittens? pets? rabbits? parrots? horses? family"""
)
# Things of which a person or a project has one value.
ATTRIBUTE = any_of(
    r"""name surname nickname username handle pronouns? age birthday anniversary time_?zone address email number phone
    postcode zip city country hometown job role title profession employer manager boss lead owner editor ide shell
    terminal os browser laptop machine computer distro layout size height weight budget deadline limit quota language
    tongue diet type car bike port version url host hostname domain region branch day date time hours plan tier provider
    vendor bank gp doctor dentist airport airline currency id prefix target threshold timeout length period window
    contact channel driver office stack setup goal major bucket"""
)
# Lasting things that follow "I have": of health, taste or background.
CONDITION = any_of(
    r"""allerg(?:y|ies) intolerance sensitivity aversion phobia fear preference passion dislike interest distaste
    disease disorder condition syndrome disability impairment injury asthma diabetes adhd autism dyslexia arthritis
    epilepsy eczema tinnitus cancer apnoea apnea dyspraxia ocd ptsd hypertension migraines? rsi insomnia anxiety vertigo
    coeliac celiac ibs (?:blood_pressure) skin hair knees? back stomach eyesight vision hearing degree phd background
    experience licen[cs]e subscription membership"""
)
# The words of a bug report.
TROUBLE = any_of(
    r"""errors? fail\w* bugs? buggy crash\w* broken? breaks exceptions? traceback stuck wrong weird flaky slow hangs?
    hanging is_down missing empty undefined null (?:does|is|did)_not_work\w* timing_out times_out throws? throwing
    [45]0\d problems? issues? trouble red leak\w* blank freez\w+ messy"""
)
NUMBER = any_of(
    r"\d[\d.,]* one two three four five six seven eight nine ten twelve fifteen twenty thirty few several many"
)
_DEADLINE = any_of(
    r"""end_of beta winter summer spring autumn christmas release launch ship go[_-]live audit holidays? freeze
    migration demo q[1-4] v\d \w+day january february march april may june july august september october november
    december"""
)
# A time after the present task.
LATER = any_of(
    rf"""later eventually someday tomorrow at_some_point one_day down_the_(?:road|line) another_(?:day|time) not_today
    not_(?:right_)?now next_(?:week|month|quarter|year|sprint|release|time|session|\w+day) in_a_follow-?_?up
    (?:before|after|by|until|till?)_(?:the_|we_)?(?:next_)?{_DEADLINE.replace(" ", "_")}
    in_{NUMBER}_(?:days|weeks|months) in_q[1-4] on_\w+day this_(?:week|month|quarter|sprint)"""
)
_CHANGED = any_of(
    r"""these_days nowadays instead no_longer any_?more switch(?:ed|ing) changed moved migrat(?:ed|ing|ion_is)
    moving_(?:to|from|off|away|over|back|house|it|all|the|my|our) moving_\S+_to replac(?:ed|ing) renamed
    (?:up|down)graded (?:bumped|raised|lowered|increased|reduced|extended)(?:_\S+){0,6}_(?:to|until|through) after_all
    (?:my|our|the)_new as_of (?:my|our|the)_old taken_over took_over swapped promoted reinstalled cancell?ed retired
    starting_(?:with|from)"""
)
_NOW = r"(?<!from )(?<!for )(?<!right )(?<!^)(?<!\. )\bnow\b"  # Not "for now", nor the "now" that opens a request.
_CHANGE = re.compile(rf"{_NOW}|\b{_CHANGED}\b")
_MAY_CHANGE = re2.Set.SearchSet()
_MAY_CHANGE.Add(rf"(?i)\b(?:now|{_CHANGED})\b")
_MAY_CHANGE.Compile()


def tells_of_change(text: str) -> bool:
    """Return whether a text says that something has changed: "we switched to uv", "it is now on port 81"."""
    # RE2 rules out nearly every text, in a twentieth of the time that `_CHANGE` takes.
    return bool(_MAY_CHANGE.Match(text) and _CHANGE.search(text.lower()))


# Verbs that open an order to an agent.
IMPERATIVE = any_of(
    r"""add adjust align analy[sz]e apply ask assume be book build bump call cancel change check clean clear close
    combine commit compare compute configure consider continue convert copy count create cut debug define delete deploy
    describe design disable do document double-check draft drop edit enable ensure examine explain explore export extend
    extract fetch figure fill find finish fix focus follow format generate get give go group handle have help hide
    ignore implement import improve include increase insert inspect install investigate keep leave let list load log
    look make mark merge migrate mock modify move open optimi[sz]e order parse pass pick plan port prepare print
    prioriti[sz]e proceed propose provide pull push put raise read rebase recommend reduce refactor remove rename render
    reorder replace reply report rerun research reset resolve restart restore retry return revert review rewrite run
    save scan schedule search see select send set show simplify skip sort split start stop store suggest summari[sz]e
    support swap switch take tell test think tidy translate try turn tweak undo update upgrade use validate verify wait
    wire work wrap write"""
)
