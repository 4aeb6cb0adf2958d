"""Reading and writing the filters in a search box."""

from hypothesis import given
from hypothesis import strategies as st

from memd_tui import filters

WORDS = st.text("abz/:.", min_size=1)
VALUES = WORDS | st.builds("{} {}".format, WORDS, st.text("abz", min_size=1))


@given(
    st.dictionaries(st.sampled_from(["agent", "project"]), VALUES),
    st.sampled_from(["", "two words", '"agent:quoted" x', "http://host", "project::new", "kind:fact "]),
)
def test_filters_read_back_as_they_were_written(written, words):
    assert filters.parse_query(filters.format_filters(written) + words, ("agent", "project")) == filters.Query(
        words, written
    )
