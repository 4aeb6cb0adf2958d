"""`memd completion`."""

import subprocess

import pytest

from memd.cli.main import main


@pytest.mark.parametrize(("typed", "offered"), [("unw", "unwatch"), ("search --sin", "--since")])
def test_bash_completes_what_is_typed(capsys, typed, offered):
    main(["completion", "bash"])
    script = capsys.readouterr().out
    ask = f'COMP_WORDS=(memd {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _shtab_memd; echo "${{COMPREPLY[@]}}"'
    done = subprocess.run(["bash", "-c", f"{script}\n{ask}"], capture_output=True, text=True)
    assert done.stdout.strip() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(capsys, shell):
    main(["completion", shell])
    assert "reindex" in capsys.readouterr().out
