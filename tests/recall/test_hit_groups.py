"""Search by episode: filters, folded repeats, and what holds now first."""

from tests.support.work import edit, fail
from tests.support.writers import Claude


def groups(memd, query, **params):
    memd.settle()
    return memd.call("search", query=query, grouped=True, **params)["groups"]


def test_a_file_or_a_branch_keeps_to_the_episodes_that_had_it(home, memd):
    chat = Claude(home, gitBranch="billing").user("Round the invoice totals")
    edit(chat, "billing/tax.py").assistant("Totals are rounded half up.")
    edit(chat.user("Put the invoice logo on the left"), "web/logo.css").assistant("The logo has moved.")
    Claude(home, gitBranch="main").user("Who signs an invoice?")
    memd.settle()
    assert memd.snippets("invoice", file="tax.py", role="user") == ["Round the invoice totals"]
    assert memd.snippets("invoice", branch="main") == ["Who signs an invoice?"]
    assert memd.snippets("invoice", file="web", branch="main") == []


def test_repeats_of_an_error_are_one_hit_with_a_count_and_the_plain_hits_stay(home, memd):
    for number in range(12):
        fail(Claude(home).user(f"Ship part {number}"), "make", f"step {number}\nerror: linker cannot find libfoo")
    (group,) = groups(memd, "linker libfoo")
    assert [(hit["repeats"], hit["sessions"]) for hit in group["hits"]] == [(12, 12)]
    assert memd.call("search", query="linker libfoo", grouped=True)["hits"] == memd.hits("linker libfoo")


def test_statements_that_differ_in_a_number_are_not_folded(home, memd):
    Claude(home).user("Staging listens on port 5433")
    Claude(home).user("Staging listens on port 6543")
    assert len(groups(memd, "staging port")) == 2


def test_what_followed_a_correction_comes_before_what_it_corrected(home, memd):
    chat = Claude(home).user("Which currency do refunds use?").assistant("Refunds use the currency of the shop.")
    chat.user("No, that's wrong. Look at the order.").assistant("It is the buyer's currency, as the order has it.")
    (group,) = groups(memd, "refunds currency")
    assert [hit["is_corrected"] for hit in group["hits"]] == [False, True, True]
    assert group["correction"] == "No, that's wrong. Look at the order."


def test_a_later_request_that_undoes_the_work_comes_first_and_other_later_work_does_not(home, memd):
    chat = Claude(home).user("Add response caching to the gateway")
    edit(chat, "gateway.py").assistant("The gateway has response caching, and response caching is on by default.")
    chat = Claude(home, day="2026-03-02").user("Remove response caching, since it served stale prices to some people")
    edit(chat, "gateway.py").assistant("It is gone from every route.")
    edit(Claude(home, day="2026-03-03").user("Remove the gateway banner"), "gateway.py").assistant("It is gone.")
    found = groups(memd, "response caching gateway")
    assert [(group["episode"]["time"][:10], group["is_revisited"]) for group in found] == [
        ("2026-03-02", False),
        ("2026-03-01", True),
        ("2026-03-03", False),
    ]


def test_an_undoing_comes_first_although_only_its_files_name_the_component(home, memd):
    chat = Claude(home).user("Add retry budgets to the webhook dispatcher")
    edit(chat, "webhook/dispatcher.py").assistant("The webhook dispatcher has retry budgets, of three tries each.")
    chat = Claude(home, day="2026-03-02").user("Remove the retry budgets again")
    edit(chat, "webhook/dispatcher.py").assistant("They are gone.")
    found = groups(memd, "retry budgets of the webhook dispatcher")
    assert [group["episode"]["time"][:10] for group in found] == ["2026-03-02", "2026-03-01"]


def test_an_undoing_comes_before_an_answer_that_told_how_things_were(home, memd):
    Claude(home).user("How are invoice numbers made?").assistant("Invoice numbers are made from a counter.")
    chat = Claude(home, day="2026-03-02").user("Switch invoice numbers from a counter to random ids, made at checkout")
    edit(chat, "invoices.py").assistant("They are random now.")
    found = groups(memd, "how are invoice numbers made")
    assert [(group["episode"]["time"][:10], group["is_revisited"]) for group in found] == [
        ("2026-03-02", False),
        ("2026-03-01", True),
    ]


def test_the_pages_hold_each_hit_once(home, memd):
    for number in range(4):
        chat = Claude(home).user(f"Tune the lighthouse lamp {number}")
        for step in range(4):
            chat.assistant(f"The lighthouse reads {number}{step} now.")
    memd.settle()
    ids, cursor = [], None
    for _ in range(7):
        page = memd.call("search", query="lighthouse", grouped=True, limit=3, cursor=cursor)
        ids += [hit["id"] for group in page["groups"] for hit in group["hits"]]
        cursor = page["next"]
    assert cursor is None
    assert sorted(ids) == sorted(hit["id"] for hit in memd.hits("lighthouse", limit=100))
