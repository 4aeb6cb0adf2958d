"""The episodes behind one line of a file."""

import subprocess

import pytest

from memd.errors import Invalid
from tests.support.work import commit, edit
from tests.support.writers import Claude

RATE = "STANDARD_RATE = Decimal('0.19')"
ROUNDING = "ROUNDING_MODE = ROUND_HALF_EVEN"
LIMIT = "EXEMPTION_LIMIT = Decimal('22000')"


@pytest.fixture
def shop(home, memd):
    """A repository whose tax.py has a line that is not committed, and then two that two episodes committed."""
    shop = home / "shop"
    home.git(shop, "init")
    for day, request, lines in ((1, "Set the tax rate", [RATE]), (2, "Round as the auditors do", [RATE, ROUNDING])):
        (shop / "tax.py").write_text("\n".join(lines) + "\n")
        home.git(shop, "add", ".")
        home.git(shop, "commit", "-m", request)
        sha = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=shop, text=True).strip()
        commit(edit(Claude(home, shop, day=f"2026-03-0{day}").user(request), "tax.py", lines[-1]), sha, request)
    (shop / "tax.py").write_text(f"{LIMIT}\n{RATE}\n{ROUNDING}\n")
    edit(Claude(home, shop, day="2026-03-03").user("Exempt small traders"), "tax.py", f"{LIMIT}\n{RATE}", old=RATE)
    memd.settle()
    return shop


def origin(memd, file, line, **params):
    page = memd.call("episodes", file=str(file), line=line, **params)
    return page["line"]["found_by"], [episode["title"] for episode in page["episodes"]]


def test_a_line_leads_to_its_commit_or_if_uncommitted_to_the_edit_that_holds_it(memd, shop):
    assert origin(memd, shop / "tax.py", 1) == ("text", ["Exempt small traders"])
    assert origin(memd, shop / "tax.py", 2) == ("commit", ["Set the tax rate"])
    assert origin(memd, "tax.py", 3, project=str(shop)) == ("commit", ["Round as the auditors do"])
    with pytest.raises(Invalid, match="no line 4"):
        origin(memd, "tax.py", 4)


def test_without_the_repository_the_text_decides_and_without_the_file_all_its_work_is_given(memd, shop):
    (shop / ".git").rename(shop / "gone")
    assert origin(memd, "tax.py", 2) == ("text", ["Set the tax rate"])
    (shop / "tax.py").unlink()
    found_by, titles = origin(memd, "tax.py", 2)
    assert (found_by, len(titles)) == ("file", 3)


def test_no_program_that_the_repository_names_is_run(home, memd, shop):
    (shop / ".gitattributes").write_text("* filter=own diff=own\n")
    for setting in ("filter.own.clean", "diff.own.textconv"):
        home.git(shop, "config", setting, f"touch {shop}/ran; cat")
    assert origin(memd, "tax.py", 2)[0] == "commit"
    assert not (shop / "ran").exists()
