"""Ask git about a repository on this machine, and put a remote's URL into one form."""

import os
import re
import subprocess

# The URL of a hosted remote, such as git@github.com:acme/shop.git or ssh://git@github.com:22/acme/shop/
# Each part is followed by an example.
_SCHEME = r"(?:[a-z+]+://)?"  # https://
_USER = r"(?:[^/]*@)?"  # git@
_HOST = r"(?P<host>[^/:]+)"  # github.com
_PORT = r"(?::\d+(?=/))?"  # :22
_REPOSITORY = r"[:/]++(?P<repository>.+?)(?:\.git)?/*"  # :acme/shop.git
_HOSTED_REMOTE = re.compile(_SCHEME + _USER + _HOST + _PORT + _REPOSITORY)
_LOCAL_REMOTE_STARTS = ("/", ".", "file:")
_MAX_URL_CHARS = 400
"""This bounds the time that the pattern takes."""
_GIT_SECONDS = 10


def origin_url(folder: str) -> str:
    """Return the URL of a repository's origin, or else of its first remote. It is empty if there is none."""
    urls = {}
    for line in run_git(folder, "config", "--get-regexp", r"^remote\..*\.url$"):
        setting, _, url = line.partition(" ")
        urls[setting] = url
    return urls.get("remote.origin.url") or next(iter(urls.values()), "")


def hosted_name(url: str) -> str | None:
    """Return "host/owner/name" for a remote's URL, or None if the remote is on no host."""
    if url.startswith(_LOCAL_REMOTE_STARTS):
        return None
    match = _HOSTED_REMOTE.fullmatch(url[:_MAX_URL_CHARS].lower())
    return f"{match['host']}/{match['repository']}" if match else None


def run_git(folder: str, *arguments: str) -> list[str]:
    """Return the lines that a git command prints, or none if it fails."""
    # An inherited GIT_DIR or the like would point git at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env["GIT_NO_LAZY_FETCH"] = "1"  # A partial clone must not reach for the network.
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    if result.returncode:
        return []
    return result.stdout.decode(errors="replace").splitlines()
