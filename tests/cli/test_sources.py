"""`memd sources`, `memd watch` and `memd unwatch`."""

from tests.support.writers import Claude


def test_what_a_watched_folder_held_outlasts_the_watching(home):
    Claude(home, path=home / "old/chat.jsonl").user("from a backup")
    assert home.cli("watch", "old").stdout == "Watching ~/old: 1 message in 1 file.\n"
    assert "~/old" in home.cli("sources").stdout
    assert home.cli("unwatch", "old/").returncode == 0
    assert "~/old" not in home.cli("sources").stdout
    assert home.json("reindex")["messages"] == 1
    assert "not a folder that was added" in home.cli("unwatch", "old").stderr
