"""Call a memd on another machine, which can see neither this machine's folders nor whether a reply arrived."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memd.errors import Unavailable, from_code
from memd.system.endpoint import Endpoint
from memd.system.git import hosted_name, origin_url
from memd.system.paths import Paths
from memd.system.projects import project_of


def call(
    url: str, token: str | None, paths: Paths, method: str, params: Mapping[str, Any], timeout: float | None
) -> Any:
    """Call a method of the memd at *url*, and return its result or raise MemdError."""
    endpoint = Endpoint(url, token, paths.env)
    params = dict(params)
    if isinstance(params.get("file"), str) and os.path.isabs(params["file"]):
        params |= _within_checkout(Path(params["file"]), params.get("project"))
    headers = {}
    for name in ("written_in", "project"):
        folder = params.get(name)
        if isinstance(folder, str) and os.path.isabs(folder):
            params[name] = project_of(folder, paths.home)
            headers["X-Memd-Repository"] = quote(_repository_in(params[name]), errors="replace")
            headers["X-Memd-Folder"] = quote(folder, errors="replace")
        elif folder:
            headers.clear()
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    body = endpoint.post(request.encode(), headers, timeout)
    try:
        reply = json.loads(body)
        if "error" not in reply:
            return reply["result"]
        failure = from_code(reply["error"]["data"]["code"], reply["error"]["message"])
    except (ValueError, KeyError, TypeError):
        failure = Unavailable(f"What answers at {endpoint.name} is not memd.")
    raise failure


def _within_checkout(file: Path, project: str | None) -> dict[str, str]:
    """Return the parameters that name a file by its path in its git checkout, or none if it is in none."""
    for top in (file, *file.parents):
        if os.path.lexists(top / ".git"):
            return {"file": str(file.relative_to(top)), "project": project or str(top)}
    return {}


@lru_cache(64)
def _repository_in(project: str) -> str:
    """Return the name that all clones of a repository share, as in "github.com/acme/shop", or else ""."""
    if not os.path.lexists(os.path.join(project, ".git")):
        return ""
    name = hosted_name(origin_url(project)) or ""
    is_tunnel = name.startswith(("localhost/", "127.0.0.1/"))  # It could lead to any repository.
    return "" if is_tunnel else name
