"""`memd hook` when `MEMD_URL` names a memd on another machine, which cannot read the transcript and is sent turns."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from memd.client import Client
from memd.sdk import hook_events, runners

_REPLY_EVENTS = ("Stop", "AfterAgent")


def answer_event(agent: str, event: Mapping[str, Any], write: Callable[[object], None]) -> None:
    """Hand *write* the reply to an event, or None if there is none, and then save what was said. Raise on failure."""
    client = Client()
    dialect = hook_events.dialect_of(agent)
    is_reply = event.get("hook_event_name") in _REPLY_EVENTS
    if is_reply:
        params = {"agent": agent, "session": event["session_id"], "project": event.get("cwd") or None}
    else:
        params = hook_events.offer_params(agent, event, None)
    variables = dialect.session_variables(os.environ, params.get("project"))
    params["actor"] = variables.get("MEMD_ACTOR")
    is_ours = hook_events.claim_session(runners.paths_for_claims(client.url), params)
    if not is_ours or variables.get("MEMD_HOOK") == "off" or params["session"] == hook_events.TRIAL_SESSION:
        return

    try:
        offer = {} if is_reply else client.call("recall.offer", **params)
        reply = dialect.reply(event, offer["text"]) if offer.get("text") else None
        write(reply)
        if reply and offer["offer"]:
            client.call("recall.confirm", offer=offer["offer"])
    finally:  # A token may be allowed to write and not to read.
        if is_reply or params.get("query"):  # A prompt that no person gave has no query.
            _save_turn(client, event, params)


def _save_turn(client: Client, event: Mapping[str, Any], params: Mapping[str, Any]) -> None:
    in_shared_words = {**event, "session_id": params["session"], "cwd": params.get("project")}
    if turn := runners.turn_params(params["agent"], in_shared_words, params["actor"]):
        client.call("turns.save", scripted=True, **turn)
