"""macOS takes other cases and other Unicode forms of a folder's name for the same folder."""

import os
import sys

import pytest

from memd.runtime import config, folder_patterns
from memd.system.paths import Paths


@pytest.mark.parametrize(("platform", "is_excluded"), [("linux", False), ("darwin", True)])
def test_only_on_macos_an_exclusion_holds_however_its_folder_is_spelled(home, monkeypatch, platform, is_excluded):
    home.configure('[exclude]\nprojects = ["/Users/dev/café"]')
    exclude = config.load(Paths(os.environ)).exclude
    monkeypatch.setattr(sys, "platform", platform)
    folder_patterns.matches.cache_clear()
    assert exclude.covers("claude", "/Users/dev/Cafe\u0301/src") == is_excluded
