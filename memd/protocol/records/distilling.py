"""The parameters and results of the methods with which a language model writes memories."""

from typing import NotRequired, TypedDict


class DistillPlanParams(TypedDict, total=False):
    """For `distill.plan`."""

    project: str
    texts: bool
    """Also return what would be sent."""


class DistillPlan(TypedDict):
    """What would be sent to the language model."""

    destination: str
    """The model, and the address or program by which it is reached."""
    sessions: list[str]
    """The ids of the sessions that have something unread, the oldest first."""
    projects: list[str]
    requests: int
    tokens: int
    """An estimate, with the answers."""
    running: int
    """How many sessions are left out because they have not gone quiet."""
    instructions: NotRequired[str]
    texts: NotRequired[list[str]]


class DistillParams(TypedDict):
    """For `distill.next`."""

    session: str
    destination: str
    """As the plan gave it. If the settings name another by now, nothing is sent."""


class Distilled(TypedDict):
    """What came of a request to the language model."""

    requests: int
    """1 if a request was answered. 0 after a failure, or if the session had nothing more to send."""
    active: int
    suggested: int
    closed: int
    """How many open items were marked as done."""
    dropped: int
    """How many of the model's claims had no evidence, or were known or settled already."""
    failure: str | None
    """Why the model gave no usable answer, if it did not."""
    retry_seconds: int | None
    """If the server was only busy, how long it asks to be left alone."""


class WithdrawParams(TypedDict, total=False):
    """For `distill.withdraw`."""

    model: str
    """By default, every model."""
