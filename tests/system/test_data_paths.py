"""Where memd keeps its files and its socket."""

import sys

import pytest

from memd.system.paths import Paths


@pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's folders")
def test_without_memd_home_the_usual_folders_are_used():
    paths = Paths({"HOME": "/home/dev", "XDG_CONFIG_HOME": "/etc/dev"})
    assert paths.socket == "/home/dev/.local/share/memd/memd.sock"
    assert paths.config == "/etc/dev/memd/config.toml"
    assert paths.models == "/home/dev/.cache/memd/models"


def test_every_name_of_the_data_folder_leads_to_one_socket(home):
    deep = home.root / ("d" * 120)
    deep.mkdir()
    for link, target in ((home.root / "short", deep), (deep / "long", home.tmp)):
        link.symlink_to(target)
        assert Paths({"MEMD_HOME": str(link)}).socket == Paths({"MEMD_HOME": str(target)}).socket
