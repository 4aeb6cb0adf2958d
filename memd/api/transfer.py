"""The handlers of `export` and `import`."""

import msgspec

from memd import protocol as p
from memd.api import records
from memd.api.sessions import read_cursor
from memd.daemon.wiring import Core
from memd.forget import planning
from memd.ingest import exclusion
from memd.model.tombstones import Tombstone
from memd.recall import scope
from memd.store import feed, tombstones
from memd.transfer import exporting, forgets
from memd.transfer.importing import Batch

_PAGE_BYTES = 4 * 2**20


def export(core: Core, params: p.ExportParams) -> p.ExportPage:
    if not (cursor := read_cursor(params.get("cursor"), 3)):
        core.catch_up()  # Imported messages are not distilled, so their memories must be in the export.
    rows, size = list[dict[str, object]](), 0
    for position, row in exporting.rows_from(
        core.db, core.repository, (cursor[0], cursor[1], cursor[2]) if cursor else (0, 0, 0)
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
    known = core.repository.projects()
    batch = Batch(params["rows"], lambda name: scope.known_project(core.db, core.paths.home, name, known))
    exclude = core.settings.current().exclude
    batch.sessions = {row.id: row for row in exclusion.admitted(core.db, exclude, batch.sessions.values())}
    preview = params.get("preview", False)
    erasure = _take_tombstones(core, batch.tombstones, erase=params.get("forget", False), preview=preview)
    if preview:
        return p.Imported(messages=0, memories=0, refused=batch.refused, erasure=erasure)
    if erasure and erasure["applied"] and (unreached := core.backups.unreached()):
        batch.refused.append(p.Refusal(row=0, reason=f"What the export has forgotten is erased. {unreached}"))
    messages, memories = batch.store(core.db, core.repository)
    records.restore(core, [each for each in batch.records if not exclude.covers(each.agent, each.project)])
    core.saved()
    return p.Imported(messages=messages, memories=memories, refused=batch.refused, erasure=erasure)


def _take_tombstones(core: Core, stones: list[Tombstone], *, erase: bool, preview: bool) -> p.ImportErasure | None:
    """Apply an export's tombstones if asked to *erase*, and else keep those that erase nothing.

    Return what they erase or would erase, if that is anything, or might be anything on a paired machine.
    """
    with core.db.read() as sql:
        new = tombstones.unknown(sql, stones, confirmed_only=True)
    if not new:
        return None
    core.catch_up()  # A transcript that has not been read yet is this machine's history too.
    paired = bool(core.peers.views() or feed.positions(core.db))
    applied = erase and not preview
    with core.db.write_lock():
        core.given.save()
        plan = planning.plan(core.db, core.repository, new, told=True)
        forgotten = planning.summary(core.db, plan, preview=not applied)
        if applied:
            planning.execute(core.repository, plan)
        elif not preview and not paired:
            forgets.keep_unconfirmed(core.db, core.repository, forgets.harmless(core.db, core.repository, new, plan))
    if applied:
        core.erase(list)  # It adds nothing, and returns once what was erased is in none of the files.
    if plan.is_empty and not paired:
        return None
    return p.ImportErasure(**forgotten, applied=applied, paired=paired)
