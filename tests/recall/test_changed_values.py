"""When something changes, the model never gets the old value alone."""

import pytest

from memd.distill.rules.changes import find_amendments
from tests.support.homes import API

PHONE = "Remember that my phone number is 07700 900123."
EMAIL = "Remember that my email is sam@old.example."
PLAN = "Remember that I'm on the Pro plan."
BY_EMAIL = "I prefer to be contacted by email."
DELIVERY = "I prefer home delivery."
LACK = "Remember that the staging server has no backups."
# What was said first, what was said later, and a piece of the old and of the new value.
CHANGES = [
    (PHONE, "I got a new number, it's 07700 900456.", "900123", "900456"),
    (PHONE, "Hi, I've got a new phone number. It's 07700 900456. Where is my parcel?", "900123", "900456"),
    (PHONE, "My mobile has changed to +44 7700 900456", "900123", "900456"),
    (PHONE, "here's my new number: 07700 900456", "900123", "900456"),
    (PHONE, "You can reach me on 07700 900456 from now on.", "900123", "900456"),
    (PHONE, "I changed my number. It's now 07700 900456.", "900123", "900456"),
    (PHONE, "New phone, new number: 07700 900456", "900123", "900456"),
    (EMAIL, "My email has changed. Please use sam@new.example instead.", "old.example", "new.example"),
    (PLAN, "I downgraded to the Basic plan today.", "Pro", "Basic"),
    (PLAN, "I cancelled my subscription.", "Pro", "cancelled"),
    (
        "Remember that the API has no rate limit.",
        "The API now has a rate limit of 9 calls a second.",
        "no rate",
        "9 calls",
    ),
    (EMAIL, "Please update my email to sam@new.example.", "old.example", "new.example"),
    (EMAIL, "Could you change my email address to sam@new.example please?", "old.example", "new.example"),
    (EMAIL, "I have a new e-mail: sam@new.example", "old.example", "new.example"),
    ("Remember that my address is 4 Mill Lane.", "Update my address to 9 Quay Street, Hull.", "Mill", "Quay"),
    ("Remember that my dentist is Dr Okafor.", "I have a new dentist, it's Dr Lindqvist.", "Okafor", "Lindqvist"),
    (PLAN, "I downgraded to the Basic plan", "Pro", "Basic"),
    (PLAN, "We've just upgraded to Enterprise, so what are the limits?", "Pro", "Enterprise"),
    (PLAN, "I switched my subscription to the annual plan last week.", "Pro", "annual"),
    (DELIVERY, "I'd rather collect from the store from now on", "home delivery", "collect"),
    (DELIVERY, "I prefer collection.", "home delivery", "collection"),
    (DELIVERY, "From now on I'll pick my orders up in store.", "home delivery", "in store"),
    (BY_EMAIL, "Stop emailing me, text me instead", "by email", "text me"),
    (BY_EMAIL, "Please contact me by phone from now on.", "by email", "by phone"),
    ("I prefer phone calls.", "Don't call me anymore, just email me.", "phone calls", "email me"),
    (LACK, "The staging server has backups now.", "no backups", "has backups"),
    (LACK, "Good news: we now have nightly backups on the staging server.", "no backups", "nightly backups"),
    (LACK, "We set up backups for the staging server.", "no backups", "set up backups"),
    ("Remember that the importer doesn't support CSV.", "The importer supports CSV now.", "doesn't", "supports CSV"),
    ("Remember that the shop has a fax.", "The shop no longer has a fax.", "shop has a", "no longer"),
    ("Remember that we run Node 22.", "We downgraded to Node 20.", "22", "Node 20"),
]
NO_CHANGES = [
    (PHONE, "My wife got a new number, it's 07700 900456."),
    (PHONE, "I got a new order number, it's 55231907."),
    (PHONE, "Remember that my work number is 020 7946 0000."),
    (EMAIL, "How do I change my email to sam@new.example?"),
    (EMAIL, "Don't update my email to sam@new.example."),
    (EMAIL, "Sam wrote: please update my email to sam@new.example."),
    (PLAN, "What happens if I downgraded to the Basic plan?"),
    (BY_EMAIL, "Text me instead, just this once."),
    (BY_EMAIL, "Stop calling me."),
    (DELIVERY, "I'd rather collect this order from the store."),
    (LACK, "The production server has backups now."),
    (LACK, "The staging server should have backups now."),
    ("Never add code comments.", "I added code comments."),
    ("Remember that client Acme uses Jira for its tickets.", "Remember that client Globex uses Jira for its tickets."),
    ("Remember that Acme uses Jira for tickets.", "Remember that Globex now uses Linear for tickets."),
    ("Remember that the web team uses npm.", "Remember that the mobile team switched from npm to pnpm."),
    ("Remember that Acme hosts its site on AWS.", "Remember that Globex hosts its site on AWS now."),
    (BY_EMAIL, "Text me today instead."),
    ("Remember that Acme has 40 seats.", "Globex has 90 seats now."),
]


def say_each_as_another_actor(memd, statements, month):
    """Save the statements, and return the memories of each actor afterwards. The actors are numbered from 0."""
    for number, statement in enumerate(statements):
        memd.save(statement, time=f"2026-0{month}-01T10:00:00Z", actor=str(number), project=API, session=str(month))
    memd.settle()
    return [memd.known(actor=str(number)) for number in range(len(statements))]


def memories_before_and_after(memd, cases):
    """Say each case's two statements a month apart, and return the actors' memories after each month."""
    before = say_each_as_another_actor(memd, [case[0] for case in cases], month=1)
    assert all(before), before
    return before, say_each_as_another_actor(memd, [case[1] for case in cases], month=2)


def test_a_new_value_takes_the_old_ones_place_in_all_that_is_recalled(memd):
    before, after = memories_before_and_after(memd, CHANGES)
    wrong = []
    for number, (_, said, old, new) in enumerate(CHANGES):
        texts = [memd.context(query, actor=str(number)) for query in (None, before[number][0])]
        if len(after[number]) != 1 or any(old in text or new not in text for text in texts):
            wrong.append((said, after[number]))
    assert not wrong, "\n".join(map(str, wrong))


def test_another_subject_a_question_or_an_exception_replaces_nothing(memd):
    before, after = memories_before_and_after(memd, NO_CHANGES)
    lost = [case for number, case in enumerate(NO_CHANGES) if before[number][0] not in after[number]]
    assert lost == []


def test_a_new_detail_holds_also_when_the_old_one_is_read_later(memd):
    memd.tell("Please update my email to sam@new.example.", 2)
    memd.tell(EMAIL, 1)
    assert memd.known() == ["My email is sam@new.example."]


def test_a_value_that_was_written_by_hand_stays_but_comes_after_the_later_one(memd):
    memd.call("memories.add", text="The staging server has no backups.", project=API)
    memd.save("The staging server has backups now.", project=API)
    for query in (None, "are there no backups of the staging server?"):
        text = memd.context(query)
        assert text.index("has backups now") < text.index("has no backups")


def test_when_it_is_unclear_whether_both_hold_the_later_choice_comes_first(memd):
    memd.tell("I prefer short answers.", 1)
    memd.tell("I'd rather get the detailed explanation from now on.", 2)
    text = memd.context("do I like short answers?")
    assert text.index("detailed") < text.index("short")


def test_another_address_that_may_not_be_the_persons_own_comes_before_the_old_one(memd):
    memd.tell(EMAIL, 1)
    memd.tell("Please send everything to accounts@new.example instead.", 2)
    text = memd.context("is my email sam@old.example?")
    assert text.index("accounts@new.example") < text.index("sam@old.example")


@pytest.mark.parametrize(
    "said",
    [
        "Change my branch to main and run the tests.",
        "I got a new error: connection refused",
        "I upgraded to the latest version, try again.",
        "The button is blue now.",
        "We switched to the second plan, so go on with step 3.",
    ],
)
def test_a_step_of_the_work_is_no_personal_detail(said):
    assert not [change for change in find_amendments(said) if change.everywhere]
