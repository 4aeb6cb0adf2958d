"""A session in which the person corrects the agent, and a way to have it read."""

from tests.support.mock_llm import claim
from tests.support.writers import Claude

OFFER = "I could put the retry wrapper back around the upload."
CORRECTION = "no, that wrapper was removed for a reason: it sent invoices twice"
AGREEMENT = "Understood. The upload stays without a wrapper, and its timeout is 30 seconds."
RULE = "Do not put the retry wrapper back around the upload: it sent invoices twice."
RULE_CLAIM = claim(RULE, "that wrapper was removed for a reason", message=2)


def corrected(home, **options):
    """Write the session. Its excerpts are OFFER, CORRECTION and AGREEMENT, numbered from 1."""
    chat = Claude(home, **options).user("Speed up the upload").tool("Bash", {"command": "cat up.py"}, "print(walrus)")
    return chat.assistant(OFFER).user(CORRECTION).assistant(AGREEMENT)


def distill(memd):
    """Have all that is unread sent, as `memd distill --yes` does, and return each request's result."""
    memd.settle()
    plan = memd.call("distill.plan")
    results = []
    for session in plan["sessions"]:
        while True:
            result = memd.call("distill.next", session=session, destination=plan["destination"])
            results += [result] if result["requests"] or result["failure"] else []
            if not result["requests"]:
                break
    return results


def by_model(memd, state="all"):
    """Return the state and text of each memory that a model has written."""
    return sorted((memory["state"], memory["text"]) for memory in memd.memories(state=state) if memory["model"])
