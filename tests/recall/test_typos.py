"""A hybrid search corrects a word that the history does not hold."""


def test_a_word_that_is_one_edit_from_an_indexed_one_is_corrected(memd):
    memd.save("the migrations ran")
    for typed in ("migratoins", "migrtion", "migrattion", "migrasion"):
        assert memd.snippets(typed, mode="hybrid") == ["the migrations ran"], typed


def test_a_word_that_is_indexed_is_not_corrected(memd):
    memd.save("bought a planet", session="a")
    memd.save("bought a planer", session="b")
    assert memd.snippets("planer", mode="hybrid") == ["bought a planer"]


def test_nothing_is_corrected_where_the_very_word_is_asked_for(memd):
    memd.save("the migrations ran")
    assert memd.hits("migrtion", mode="keyword") == []
    assert memd.hits('"migrtion"', mode="hybrid") == []
    assert memd.hits("migrtion.py", mode="hybrid") == []
