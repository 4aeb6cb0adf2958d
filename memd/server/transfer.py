"""The handlers of `export` and `import`."""

import msgspec

from memd import protocol as p
from memd.recall import scope
from memd.server import records
from memd.server.core import Core
from memd.server.sessions import read_cursor
from memd.store import tombstones
from memd.transfer import exporting
from memd.transfer.importing import Batch

_PAGE_BYTES = 4 * 2**20


def export(core: Core, params: p.ExportParams) -> p.ExportPage:
    if not (cursor := read_cursor(params.get("cursor"), 3)):
        core.catch_up()  # Imported messages are not distilled, so their memories must be in the export.
    rows, size = list[dict[str, object]](), 0
    for position, row in exporting.rows_from(
        core.db, core.library, (cursor[0], cursor[1], cursor[2]) if cursor else (0, 0, 0)
    ):
        if size > _PAGE_BYTES:
            return p.ExportPage(rows=rows, next="-".join(map(str, position)))
        rows.append(msgspec.to_builtins(row))
        size += (
            250
            + len(getattr(row, "text", ""))
            + len(getattr(row, "data", ""))
            + 400 * len(getattr(row, "revisions", ""))
        )
    return p.ExportPage(rows=rows, next=None)


def import_rows(core: Core, params: p.ImportParams) -> p.Imported:
    known = core.library.projects()
    batch = Batch(params["rows"], lambda name: scope.known_project(core.db, core.paths.home, name, known))
    exclude = core.settings.current().exclude
    batch.sessions = {id: s for id, s in batch.sessions.items() if not exclude.covers(s.agent, s.cwd, s.project)}
    with core.db.read() as sql:
        stored = set(tombstones.with_targets(sql, {stone.target for stone in batch.tombstones}))
    if new := [stone for stone in batch.tombstones if stone not in stored]:
        core.erase(lambda: new)
    messages, memories = batch.store(core.db, core.library)
    records.restore(core, [each for each in batch.records if not exclude.covers(each.agent, each.project)])
    core.saved()
    return p.Imported(messages=messages, memories=memories, refused=batch.refused)
