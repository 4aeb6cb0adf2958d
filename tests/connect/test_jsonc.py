"""Editing JSON that has comments."""

import json

from hypothesis import given
from hypothesis import strategies as st

from memd.connect import jsonc

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/"*\\,}é\n', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from("abc"), VALUES), VALUES, st.sampled_from([None, 2, "\t"]), st.randoms())
def test_an_edit_of_json_keeps_all_the_rest(data, value, indent, random):
    lines = json.dumps(data, indent=indent).split("\n")
    text = "\n".join(line + random.choice(["", " // a, }", " /* b */"]) for line in lines)
    for key in ("new", *data):
        added = jsonc.put(text, [key], value)
        assert jsonc.loads(added) == data | {key: value}
        assert jsonc.loads(jsonc.remove(added, [key])) == {name: other for name, other in data.items() if name != key}
    assert jsonc.remove(jsonc.put(text, ["new"], value), ["new"]).split() == text.split()
