"""Taking what a person typed out of an agent's wrapping."""

import pytest

from memd.text.wrapping import typed_text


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
