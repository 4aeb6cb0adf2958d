"""The handler of `forget`."""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.forget.service import ForgetService, check_request
from memd.sync.peers import Peers


@handles("forget")
def forget(
    params: protocol.ForgetParams, pipeline: Pipeline, forgetting: ForgetService, peers: Peers
) -> protocol.Forgotten:
    """Erase something for good, or with `preview` return what that would take."""
    check_request(params)
    pipeline.catch_up()  # A transcript that has not been read yet may hold it too.
    # A machine that is paired later must still be able to tell which projects were forgotten.
    peers.save_fingerprints(forgetting.projects_named(params))
    if params.get("preview"):
        return forgetting.preview(params)
    return forgetting.forget(params)
