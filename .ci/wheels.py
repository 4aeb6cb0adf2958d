"""Fail unless memd installs from wheels alone on each platform and Python that it supports.

Run it with: uv run .ci/wheels.py
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parent.parent
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")


@dataclass(frozen=True)
class Platform:
    """A kind of machine on which memd must install from wheels alone."""

    machine: str
    release: str
    """As `uname -r` prints it."""
    macos: int | None = None

    def __str__(self) -> str:
        system = f"macOS {self.macos}" if self.macos else "Linux"
        return f"{system} on {self.machine}"


PLATFORMS = (
    Platform("x86_64", "6.8.0-45-generic"),
    Platform("aarch64", "6.8.0-45-generic"),
    Platform("x86_64", "22.6.0", macos=13),
    Platform("x86_64", "24.6.0", macos=15),
    Platform("arm64", "22.6.0", macos=13),
    Platform("arm64", "23.6.0", macos=14),
    Platform("arm64", "25.1.0", macos=26),
)


class Uninstallable(Exception):
    """Holds uv's reason."""


def has_wheels(platform: Platform, python: str) -> bool:
    """Whether wheels exist at all. For 3.15, google-re2 has none below macOS 15 and zeroconf none for Intel Macs."""
    if python != "3.15" or not platform.macos:
        return True
    return platform.machine == "arm64" and platform.macos >= 15


def has_onnxruntime(platform: Platform, python: str) -> bool:
    """Whether some release of onnxruntime has a wheel, so that memd must come with search by meaning."""
    if python == "3.14" and platform.macos:
        return platform.machine == "arm64" and platform.macos >= 14
    return python != "3.15"


def applicable(requirements: list[str], platform: Platform, python: str) -> list[str]:
    """Return the requirements whose markers hold. uv cannot be told another machine's release, so this is done here."""
    environment = {
        "sys_platform": "darwin" if platform.macos else "linux",
        "platform_system": "Darwin" if platform.macos else "Linux",
        "platform_machine": platform.machine,
        "platform_release": platform.release,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    found = []
    for line in requirements:
        marker = Requirement(line).marker
        if marker is None or marker.evaluate(environment):
            found.append(line.partition(";")[0].strip())
    return found


def resolve(requirements: list[str], platform: Platform, python: str, *options: str) -> list[str]:
    """Return the versions that uv picks for the requirements, or raise Uninstallable."""
    environment = dict(os.environ)
    if platform.macos:
        environment["MACOSX_DEPLOYMENT_TARGET"] = f"{platform.macos}.0"
        target = f"{platform.machine.replace('arm64', 'aarch64')}-apple-darwin"
    else:
        target = f"{platform.machine}-manylinux_2_28"
    command = ["uv", "pip", "compile", "-", "--no-header", "--no-annotate", "--python", sys.executable]
    command += ["--python-version", python, "--python-platform", target, *options]
    listed = "\n".join(requirements)
    # Locking has just filled uv's cache, and asking the registry again for each platform takes ten times as long.
    for network in (["--offline"], []):
        done = subprocess.run([*command, *network], input=listed, env=environment, capture_output=True, text=True)
        if done.returncode == 0:
            return done.stdout.splitlines()
    raise Uninstallable(done.stderr)


def problem(platform: Platform, python: str, declared: list[str], locked: list[str]) -> str | None:
    """Return what is wrong with an install by pip or `uv tool` (*declared*) or by `uv run` (*locked*), if anything."""
    try:
        # An installer takes the newest version even if it has to compile it. So choose first, then ask for wheels.
        chosen = resolve(applicable(declared, platform, python), platform, python)
        for versions in (chosen, applicable(locked, platform, python)):
            resolve(versions, platform, python, "--no-deps", "--only-binary", ":all:")
            has_fastembed = any(version.startswith("fastembed==") for version in versions)
            if has_onnxruntime(platform, python) and not has_fastembed:
                raise Uninstallable("It would lack search by meaning, though onnxruntime has a wheel.")
    except Uninstallable as error:
        return f"{platform}, Python {python}: {error}"
    return None


def locked_requirements() -> list[str]:
    """Return what `uv run` installs, with the dev group, for all platforms."""
    command = ["uv", "export", "--quiet", "--no-hashes", "--no-header", "--no-annotate", "--no-emit-project"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def main() -> int:
    """Check every platform, and return the exit status."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    locked = locked_requirements()
    chosen_by_uv_run = SpecifierSet((ROOT / ".python-versions").read_text().splitlines()[-1])
    problems = []
    targets = []
    for platform in PLATFORMS:
        for python in PYTHONS:
            if python in chosen_by_uv_run and not has_onnxruntime(platform, python):
                problems.append(f"{platform}: .python-versions allows {python}, which lacks search by meaning.")
            if has_wheels(platform, python):
                targets.append((platform, python))
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda target: problem(*target, declared, locked), targets)
        problems += [result for result in results if result]
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return 1
    print(f"memd installs from wheels on {len(targets)} pairs of platform and Python.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
