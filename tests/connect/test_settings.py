"""Editing and saving one settings file."""

import pytest

from memd.connect.settings import SettingsFile
from memd.errors import Conflict


@pytest.mark.parametrize(
    "text", ["", "a = 1", "http.port = 1\na = 1\n", "http = {}\n", "[http] # c\n[b]\n", "[http]\nenabled = false # c"]
)
def test_a_single_value_is_set_in_toml_of_any_layout(home, text):
    (home / "config.toml").write_text(text)
    settings = SettingsFile(home / "config.toml")
    settings.put(["http", "enabled"], True)
    assert settings.data["http"]["enabled"] is True
    assert settings.text.count("# c") == text.count("# c")


def test_a_file_that_another_program_has_changed_is_not_overwritten(home):
    path = home / "settings.json"
    path.write_text("{}")
    settings = SettingsFile(path)
    settings.put(["mine"], 1)
    path.write_text('{"theirs": 1}')
    with pytest.raises(Conflict):
        settings.save()
    assert path.read_text() == '{"theirs": 1}'
