"""Cut a listing into the pages of AgentCore's API."""

import base64
import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from memd.errors import Invalid
from memd_plugins.agentcore.shapes import Paged
from memd_plugins.agentcore.storage import Json

T = TypeVar("T")


def page_of(
    items: Iterable[T], asked: Paged, *, field: str, sort_key: Callable[[T], list[Any]], view: Callable[[T], object]
) -> Json:
    """Return the response that holds the page of *items* which a request asks for.

    Its `nextToken` holds the sort key of the last item, so a change between pages skips nothing.

    Args:
        field: The response's member that lists the items.
        sort_key: Returns an item's place in the order, as a list that JSON can hold.
        view: Returns an item as the response shows it.
    """
    remaining = sorted(items, key=sort_key)
    if asked.next_token:
        try:
            last_key = list(json.loads(base64.urlsafe_b64decode(asked.next_token)))
            remaining = [item for item in remaining if sort_key(item) > last_key]
        except (ValueError, TypeError, RecursionError):
            raise Invalid("nextToken is not one that this operation gave.") from None
    page = remaining[: asked.max_results]
    response: Json = {field: [view(item) for item in page]}
    if len(remaining) > len(page):
        response["nextToken"] = base64.urlsafe_b64encode(json.dumps(sort_key(page[-1])).encode()).decode()
    return response
