"""What a search finds: words, phrases and filters."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memd.errors import Invalid, NotFound, Unavailable
from tests.support.writers import Claude, Codex

SHARING_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
TEXTS = {
    "The migrations were running slowly": ["migration", "run", "SLOWLY"],
    "Meet at the café in Zürich": ["cafe", "zurich", "cafe\u0301", "ｃａｆｅ"],
    "parseHTTPResponse calls load_user_profile": ["http response", "parsehttpresponse", "user profile", "loadProfile"],
    "see src/auth/token_store.py:12": ["token_store.py", "auth/token", "store"],
    "C++ chokes on std::vector<bool>; don't pass --force": [
        "C++",
        "std::vector<bool>",
        "don't",
        "--force",
        '(chokes "',
    ],
    "数据库迁移失败，重跑pytest后通过": ["迁移", "库", "pytest", '"迁移失败"'],
    "デプロイに失敗しました": ["デプロイ", "失敗"],
    "배포가 실패했습니다": ["배포", "실패"],
    r'{"log": "done\nsegfault here"}': ["segfault"],
    "मेरी किताब डेटाबेस में है": ["किताब", "डेटाबेस", '"किताब"'],
    "İstanbul, Łódź, ελληνικά": ["istanbul", '"lodz"', "ελληνικα"],
    "Сборка сломалась": ["сборка"],
    "to be or not to be": ["to be or NOT"],
}


def test_words_are_found_in_any_form_or_script(memd):
    memd.save(*TEXTS)
    for text, queries in TEXTS.items():
        for query in queries:
            assert memd.snippets(query)[:1] == [text], query


@SHARING_FIXTURES
@given(
    st.text(max_size=40) | st.text(" \"\\*?:()[]^~+-/%_'aé迁ß\u0301İ", max_size=12),
    st.sampled_from(["keyword", "hybrid"]),
)
@pytest.mark.long
def test_any_text_is_a_query_whose_hits_are_well_formed(memd, query, mode):
    memd.save(f"marker {query}", session="all")
    unquoted = query.replace('"', "")
    hits = memd.hits(query, mode=mode) + memd.hits(f'"{query}"') + memd.hits(f"marker {unquoted}")
    for hit in hits:
        assert 0 <= hit["score"] <= 1
        assert all(0 <= start < end <= len(hit["snippet"]) for start, end in hit["highlights"])


def test_quotes_ask_for_those_very_words_in_that_order(memd):
    memd.save(
        "the cache fails often",
        "failing caches",
        "The Cache, Fails",
        "cache failed",
        "fails cache",
        "C or C++",
        "plain C",
    )
    assert sorted(memd.snippets('"cache fails"')) == ["The Cache, Fails", "the cache fails often"]
    assert memd.snippets("“cache fails” often")[0] == "the cache fails often"
    assert memd.snippets('"failing"') == ["failing caches"]
    assert memd.snippets('"C++"') == ["C or C++"]


def test_a_phrase_is_found_behind_many_that_share_its_stems(memd):
    memd.save(*[f"tested builds {n}" for n in range(300)], "a long remark in which testing building comes up just once")
    assert len(memd.hits('"testing building"')) == 1


def test_each_filter_narrows(memd, home):
    claude = Claude(home, "/home/dev/api", "2026-03-01").user("gadget one").assistant("gadget two")
    Codex(home, "/home/dev/web").user("gadget three")
    memd.save("gadget four", actor="guest", agent="Bot", time="2026-06-01T12:00:00+02:00")
    memd.settle()

    def found(**filters):
        return {snippet.split()[1] for snippet in memd.snippets("gadget", **filters)}

    assert found() == {"one", "two", "three", "four"}
    assert found(agent="codex") == found(project="/home/dev/web") == found(project="web") == {"three"}
    assert found(session=claude.id) == found(session=claude.id[:8]) == found(until="2026-03-01") == {"one", "two"}
    assert found(actor="guest") == found(agent="bot") == found(since="2026-06-01T10:00:00Z") == {"four"}
    assert found(role="assistant") == {"two"}
    assert found(agent="claude", role="user", since="2026-02", until="2026") == {"one"}
    assert found(actor="nobody") == found(since="2026-06-01T10:00:01Z") == set()


@pytest.mark.parametrize("others", [50, 3000])
@pytest.mark.long_cases
def test_a_scope_is_searched_however_many_better_matches_lie_outside_it(memd, others):
    memd.save(*[f"widget widget {n}" for n in range(others)], actor="loud")
    memd.save(*[f"unrelated {n}" for n in range(others)], "one long sentence that names a widget", actor="quiet")
    assert memd.snippets("widget", actor="quiet") == ["one long sentence that names a widget"]
    assert len(memd.hits("widget", limit=1000)) == min(others + 1, 1000)


def test_only_hybrid_mode_brings_the_answer_to_a_matching_question(memd, home):
    Claude(home).user("which port does staging use?").tool("Bash", {}, "...").assistant("It is 9443.").user("thanks")
    memd.settle()
    assert memd.snippets("staging port", mode="hybrid") == ["which port does staging use?", "It is 9443."]
    assert memd.snippets("staging port") == ["which port does staging use?"]


def test_of_equal_matches_the_later_comes_first(memd):
    for month in (3, 9, 6):
        memd.save("same words", session=str(month), time=f"2026-0{month}-01T00:00:00Z")
    assert [hit["time"][5:7] for hit in memd.hits("words")] == ["09", "06", "03"]


@pytest.mark.parametrize(
    ("params", "error", "cause"),
    [
        ({"limit": 0}, Invalid, "limit"),
        ({"limit": 10**10}, Invalid, "limit"),
        ({"limit": "ten"}, Invalid, "limit"),
        ({"mode": "fuzzy"}, Invalid, "mode"),
        ({"since": "03/04/2026"}, Invalid, "since"),
        ({"projcet": "/a"}, Invalid, "Did you mean 'project'"),
        ({"actor": ""}, Invalid, "actor is empty"),
        ({"query": "a" * 10_001}, Invalid, "10,000"),
        ({"session": "'; DROP TABLE sessions; --"}, NotFound, "no session"),
        ({"mode": "semantic"}, Unavailable, "needs the model"),
    ],
)
def test_a_wrong_parameter_is_named(memd, params, error, cause):
    with pytest.raises(error, match=cause):
        memd.call("search", **{"query": "anything", **params})


@pytest.mark.parametrize("model", [False, True])
def test_a_version_address_or_hash_matches_only_whole(request, memd, model):
    if model:
        request.getfixturevalue("with_model")
    whole = "9be04d17c2a85f3e6b7d0c1a2f4e5d6c7b8a9f01"
    said = ["we shipped v3.0.7", "pin it to 7.0.3", "13.0.7 is out", "3.0.7.2 is a host", "ping 10.0.4.1"]
    said += ["ping 10.0.1.4", "ping 10.0.4.12", "reverted 4f2a9ce", "reverted 4f2a9cd", f"tagged {whole}"]
    for text in said:
        memd.save(text, session=text)
    memd.settle()
    for query, found in {
        "3.0.7": ["we shipped v3.0.7"],
        "10.0.4.1": ["ping 10.0.4.1"],
        "4f2a9ce1" + "0" * 32: ["reverted 4f2a9ce"],
        whole[:8]: [f"tagged {whole}"],
        "abcdef12": [],
    }.items():
        assert memd.snippets(query, mode="hybrid") == found, query
    assert memd.snippets("ping 10.0.1.4", mode="hybrid")[0] == "ping 10.0.1.4"
