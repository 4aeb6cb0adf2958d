"""Register a function as the handler of a method, and give it the services that its signature asks for.

    @handles("sessions.list")
    def list_sessions(params: ListSessionsParams, sessions: SessionReader) -> SessionPage: ...

A handler's first parameter gets the call's parameters. Each further one gets the service of its annotated type.

With `@handles_several`, it gets a list of calls' parameters and returns a list of results, so that it can serve them
with the same few queries. If it refuses one call, it must have changed nothing, since each is then made alone.
"""

from collections.abc import Callable, Iterable
from functools import partial
from inspect import signature
from typing import Any, TypeVar

Handler = Callable[..., object]
BoundHandler = Callable[[Any], Any]
H = TypeVar("H", bound=Handler)

_HANDLERS: dict[str, Handler] = {}
TAKING_SEVERAL: set[str] = set()
"""The methods whose handlers take a list of calls."""


def handles(method: str) -> Callable[[H], H]:
    """Return a decorator that registers the handler of *method*."""

    def register(handler: H) -> H:
        _HANDLERS[method] = handler
        return handler

    return register


def handles_several(method: str) -> Callable[[H], H]:
    """Return a decorator that registers the handler of *method*, which takes a list of calls."""
    TAKING_SEVERAL.add(method)
    return handles(method)


def bind_handlers(methods: Iterable[str], services: Iterable[object]) -> dict[str, BoundHandler]:
    """Return each method's handler with its services filled in. Raise LookupError if one of either is missing."""
    by_type = {type(service): service for service in services}
    bound: dict[str, BoundHandler] = {}
    for method in methods:
        if method not in _HANDLERS:
            raise LookupError(f"The method {method} has no handler.")
        _, *wanted = signature(_HANDLERS[method]).parameters.values()
        for parameter in wanted:
            if parameter.annotation not in by_type:
                raise LookupError(f"The handler of {method} asks for {parameter}, which is not a service.")
        arguments = {parameter.name: by_type[parameter.annotation] for parameter in wanted}
        bound[method] = partial(_HANDLERS[method], **arguments)
    return bound
