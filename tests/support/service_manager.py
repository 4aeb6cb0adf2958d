"""A stand-in for `systemctl` and `launchctl`. It logs what it is asked, and starts the service once."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

home = Path(os.environ["HOME"])
words = sys.argv[1:]
with (home / "asked").open("a") as asked:
    print(*words, file=asked)
if (home / "no-manager").exists():
    sys.exit(1)
if "start" in words:
    lines = (home / ".config/systemd/user/memd.service").read_text().replace("%%", "%").splitlines()
    pairs = [line.partition("=") for line in lines]
    command = next(shlex.split(value.replace("$$", "$")) for key, _, value in pairs if key == "ExecStart")
    env = dict(shlex.split(value)[0].split("=", 1) for key, _, value in pairs if key == "Environment")
elif "bootstrap" in words:
    agent = plistlib.loads(Path(words[-1]).read_bytes())
    command = agent["ProgramArguments"]
    env = agent["EnvironmentVariables"]
else:
    sys.exit(0)
service = subprocess.Popen(command, env=env, start_new_session=True)
(home / "service.pid").write_text(str(service.pid))
