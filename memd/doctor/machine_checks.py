"""Check, for `memd doctor`, what memd needs of the machine: the login service, room on the disk, private folders."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from memd.doctor.findings import fault, ok
from memd.protocol import Finding
from memd.system import login_service
from memd.system.paths import Paths

_SPARE_BYTES = 200 * 2**20  # The free space that is wanted beyond the size of the store.
_MB = 1e6
_GB = 1e9


def check_login_service(paths: Paths) -> Iterator[Finding]:
    """Report on the service that starts memd at login, if one is installed."""
    service = login_service.find_installed(paths)
    if not service:
        return
    if service.command_exists:
        if login_service.serves(service, paths):
            yield ok("service", "It starts memd at login")
    elif service.command:
        yield fault("service", f"It is set to run {service.command[0]}, which is gone.", "memd service install")
    else:
        yield fault("service", f"{service.file} is damaged.", "memd service install")


def check_disk(paths: Paths) -> Finding:
    """Check that the disk has room for a copy of the store, since `memd forget` rewrites the database."""
    store = Path(paths.database)
    folder = store.parent
    while not folder.exists():
        folder = folder.parent
    free = shutil.disk_usage(folder).free
    needed = _SPARE_BYTES + (store.stat().st_size if store.exists() else 0)
    if free >= needed:
        return ok("disk", f"{free / _GB:,.1f} GB are free")
    detail = f"{free / _MB:,.0f} MB are free, and memd needs {needed / _MB:,.0f} MB. Make room, or set [retention]."
    return fault("disk", detail, f"df -h {shlex.quote(str(folder))}")


def check_permissions(paths: Paths) -> list[Finding]:
    """Check that the data folder and the socket's folder are the user's own, closed to others, and writable."""
    faults = []
    for folder in dict.fromkeys([paths.data, os.path.dirname(paths.socket)]):  # They are usually the same.
        found = _permission_fault(folder) if os.path.isdir(folder) else None
        if found:
            faults.append(found)
    return faults or [ok("permissions", "Only you can enter memd's folder")]


def _permission_fault(folder: str) -> Finding | None:
    quoted = shlex.quote(folder)
    folder_info = os.stat(folder)
    # A running daemon may delete any of these at any moment, so each test asks again whether the file exists.
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    owners = {folder_info.st_uid, *(file.stat().st_uid for file in files if file.exists())}
    if owners != {os.getuid()}:
        return fault("permissions", f"Files in {folder} are another user's.", f"sudo chown -R $USER {quoted}")
    if folder_info.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        return fault("permissions", f"Other users can enter {folder}.", f"chmod 700 {quoted}")
    if any(not os.access(file, os.R_OK | os.W_OK) and file.exists() for file in files):
        return fault("permissions", f"memd cannot write all of {folder}.", f"chmod -R u+rwX {quoted}")
    return None
