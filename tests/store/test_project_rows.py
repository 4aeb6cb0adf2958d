"""A project that went by a peer's name takes this machine's name everywhere."""

from memd.store.project_rows import rename_project


def test_excluding_a_renamed_project_hides_the_notes_that_agents_wrote_in_it(memd, home):
    memd.call("memories.add", text="The osprey key rotates monthly.", origin="agent", written_in="/peer/osprey")
    rename_project(memd.core.db, "/peer/osprey", "/here/osprey")
    memd.core.repository.reload()
    home.configure('[exclude]\nprojects = ["/here/osprey"]')
    assert memd.known() == []
