"""How prompts and replies are told apart, and how they are put together as exchanges."""

import pytest

from memd.text import exchanges, prompts, replies
from memd.text.exchanges import Said
from memd.text.wrapping import typed_text


def conversation(*texts):
    return [Said("assistant" if number % 2 else "user", text) for number, text in enumerate(texts)]


def gists(messages):
    return [[messages[position].text for position in exchange.gist()] for exchange in exchanges.split(messages)]


@pytest.mark.parametrize(
    "prompt",
    [
        "ok, commit everything and open a PR",
        "Looks fine, ship it!",
        "cmomit",
        "commmit and psuh",
        "contineu plz",
        "rerun the linter",
        "don't push yet",
        "address 2, 4 and 5",
        "take care of the minor ones",
        "go with option C, it is cheaper",
        "apply your suggestions",
        "👍",
    ],
)
def test_a_prompt_that_only_moves_the_work_along_points_back(prompt):
    assert prompts.points_back(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "fix the charges",
        "how do we run the tests?",
        "fix issue 4312",
        "commit the lockfile",
        "What is my plan?",
        "修复登录",
    ],
)
def test_a_short_prompt_may_have_a_subject(prompt):
    assert not prompts.points_back(prompt)


@pytest.mark.parametrize(
    "reply",
    [
        "Let me look at the tax module.",
        "Good, that compiles. Now the schema:",
        "Committed as `4f2a9c1`. All 212 tests pass.",
        "Pushed to origin.",
        "You're welcome! Is there anything else I can do?",
        "Happy to help, have a good day.",
        "Sorry to hear that. Which model do you have?",
        "OK.",
        "Added.",
    ],
)
def test_narration_receipts_and_pleasantries_are_no_outcome(reply):
    assert not replies.is_outcome(reply)


@pytest.mark.parametrize(
    ("reply", "point"),
    [
        (
            "All tests pass. Here is a summary:\n\nVAT is rounded per line.\n\nShall I commit?",
            "VAT is rounded per line.",
        ),
        ("Sorry about that. I'll refund the 12 euros today. Anything else?", "I'll refund the 12 euros today."),
        ("The tests pass only when TZ is UTC.", "The tests pass only when TZ is UTC."),
        ("Thanks, your reference is RF-2231.", "Thanks, your reference is RF-2231."),
        ("Reset the valve. Let me know if it drips again.", "Reset the valve."),
    ],
)
def test_a_reply_is_cut_to_its_point(reply, point):
    assert replies.is_outcome(reply) and reply[slice(*replies.substance(reply))] == point


def test_a_long_report_is_shown_from_after_its_preamble():
    report = "The ledger lacks an index. " * 50
    reply = f"Both searches are back. Let me sum them up.\n\n{report}"
    assert reply[slice(*replies.substance(reply))] == report.strip()


def test_follow_ups_belong_to_their_request_and_a_new_subject_does_not():
    messages = conversation(
        "why is the ledger slow?",
        "It lacks an index on the account. Shall I add one?",
        "yes",
        "The ledger now has an index on the account.",
        "commit",
        "That is now 4f2a9c1 on the ledger branch.",
        "restyle the footer",
        "The footer is grey.",
    )
    assert gists(messages) == [
        ["why is the ledger slow?", "The ledger now has an index on the account."],
        ["restyle the footer", "The footer is grey."],
    ]


def test_a_no_that_answers_a_question_corrects_nothing():
    messages = conversation("The oven stays cold.", "Is the clock set?", "No.", "Set the clock, which unlocks it.")
    assert gists(messages) == [["The oven stays cold.", "Set the clock, which unlocks it."]]


def test_advice_that_failed_is_not_the_outcome_even_if_nothing_followed():
    messages = conversation("The oven stays cold.", "Replace the fuse.", "That didn't help.", "Sorry to hear that.")
    assert gists(messages) == [["The oven stays cold.", "That didn't help."]]


@pytest.mark.parametrize(
    "wrapped",
    [
        "<ide_opened_file>The user opened tax.py</ide_opened_file>\nround it",
        "round it<system-reminder>\ntax.py changed\n</system-reminder>",
        "# Context from my IDE setup:\n\n## Open tabs:\n- tax.py\n\n## My request for Codex:\nround it\n",
        "# Files mentioned by the user:\n\n## tax.py: /a/tax.py\n\n## My request:\nround it",
        "<additional_data>tax.py</additional_data>\n<user_query>\nround it\n</user_query>",
        "<current_datetime>now</current_datetime>\nround it\n<system_reminder>tax.py</system_reminder>",
        "round it\n--- Content from referenced files ---\ntax.py",
        'Here is the user\'s editor context as a JSON object.\n```json\n{"path": "tax.py"}\n```\nround it',
        '<file name="tax.py">RATE = 7</file>\nround it [Image #2]',
    ],
)
def test_every_agents_wrapping_is_taken_off(wrapped):
    assert typed_text(wrapped) == "round it"


@pytest.mark.parametrize("prompt", ["why is <ide_selection> empty?", "# Totals\nmake <b>this</b> bold"])
def test_a_persons_own_markup_is_kept(prompt):
    assert typed_text(prompt) == prompt
