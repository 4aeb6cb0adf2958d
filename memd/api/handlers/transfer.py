"""The handlers of `export` and `import`.

A *tombstone* is the record that something was forgotten.
"""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.forget.service import ForgetService
from memd.sync.peers import Peers
from memd.transfer.service import Transfer


@handles("export")
def export(params: protocol.ExportParams, pipeline: Pipeline, transfer: Transfer) -> protocol.ExportPage:
    """Return a page of all that is stored."""
    if not params.get("cursor"):
        pipeline.catch_up()  # No memories are made from an imported message, so they must be in the export.
    return transfer.export_page(params.get("cursor"))


@handles("import")
def import_rows(
    params: protocol.ImportParams, *, pipeline: Pipeline, transfer: Transfer, forgetting: ForgetService, peers: Peers
) -> protocol.Imported:
    """Store rows of an export, or notes from elsewhere. An export's tombstones erase something only with `forget`."""
    batch = transfer.parse(params["rows"])
    preview = params.get("preview", False)
    erase = params.get("forget", False)
    erasure = None
    if tombstones := transfer.unknown_tombstones(batch):
        pipeline.catch_up()  # A transcript that has not been read yet is this machine's history too.
        erasure = transfer.import_tombstones(tombstones, erase=erase, preview=preview, paired=peers.has_ever_synced())
    if preview:
        return protocol.Imported(messages=0, memories=0, refused=batch.refused, erasure=erasure)
    if tombstones and erase:
        forgetting.wait()  # Even if no row was erased, a backup or an old version of a raw entry may hold the text.
        leftovers = forgetting.leftovers()
        if erasure and leftovers:
            reason = f"What the export has forgotten is erased. {leftovers}"
            batch.refused.append(protocol.Refusal(row=0, reason=reason))
    messages, memories = transfer.store(batch)
    return protocol.Imported(messages=messages, memories=memories, refused=batch.refused, erasure=erasure)
