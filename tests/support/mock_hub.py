"""A model hub on loopback that serves the files of one folder, and can break off in the middle of the largest."""

import hashlib
import json

from tests.support.mock_server import MockHandler, MockServer

COMMIT = "c" * 40


class Hub(MockServer):
    """It serves at `url` from the start. While `breaks_off` is true, no download gets past its first 12 MiB."""

    def __init__(self, folder):
        super().__init__(_Handler)
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        self.breaks_off = False


class _Handler(MockHandler):
    def do_GET(self):
        files = self.server.files
        path = self.path.partition("?")[0]
        if "/resolve/" in path:
            body = files[path.split("/", 5)[5]]  # /OWNER/MODEL/resolve/COMMIT/FILE
        elif "/tree/" in path:
            listed = [{"type": "file", "path": name, "size": len(raw), "oid": _oid(raw)} for name, raw in files.items()]
            body = json.dumps(listed).encode()
        else:
            body = json.dumps(
                {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            ).encode()
        if self.server.breaks_off and self.headers["Range"]:
            return self.send_error(404)
        self.send_response(200)
        for name, value in {"Content-Length": len(body), "ETag": f'"{_oid(body)}"', "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: 12 * 2**20] if self.server.breaks_off else body)
        return None

    do_HEAD = do_GET


def _oid(raw):
    return hashlib.sha1(raw).hexdigest()
