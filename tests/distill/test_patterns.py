"""The patterns by which the distiller knows a lasting statement."""

import re

import pytest

from memd.distill.rules.patterns import RULES


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.kind)
def test_every_pattern_matches_its_sample(rule):
    assert [sample for sample, pattern in rule.by_sample.items() if not re.match(pattern, sample)] == []
