"""Fetch a session's messages from the daemon, a page at a time, into a `Transcript` widget."""

import re

from memd.errors import NotFound
from memd.protocol import MAX_RESULTS, MessagePage, Session
from memd_tui.async_client import AsyncClient
from memd_tui.widgets.transcript import Transcript

_PAGE_MESSAGES = 80


class TranscriptLoader:
    """Fills one transcript. A page that arrives after the transcript has gone on to other contents is dropped."""

    def __init__(self, client: AsyncClient, transcript: Transcript) -> None:
        self._client = client
        self._transcript = transcript

    async def open(
        self,
        session_id: str,
        message_id: str | None = None,
        highlights: re.Pattern[str] | None = None,
        *,
        limit: int = _PAGE_MESSAGES,
    ) -> None:
        """Show a session, with *limit* messages fetched around *message_id*, or at its end. It may raise `NotFound`."""
        page = await self._fetch_page(session_id, around=message_id, start=-limit, limit=limit)
        subagents = await self._fetch_subagents(session_id)
        self._transcript.open(page, subagents, message_id=message_id, highlights=highlights)

    async def refresh(self) -> None:
        """Fetch the session that is shown anew: its end if that is being followed, or else around the cursor."""
        transcript = self._transcript
        session = transcript.session
        if not session:
            return
        was_following = transcript.is_following
        if was_following:
            page = await self._fetch_page(session["id"], start=-_PAGE_MESSAGES)
        else:
            selected = transcript.selected_message
            start = max(0, (transcript.cursor or 0) - _PAGE_MESSAGES // 2)
            page = await self._fetch_page(session["id"], around=selected["id"] if selected else None, start=start)
        subagents = await self._fetch_subagents(session["id"])
        if transcript.session is session:
            transcript.update_session(page, subagents, follow=was_following and transcript.is_following)

    async def fetch_all(self) -> None:
        """Fetch every message that is still missing."""
        transcript = self._transcript
        while transcript.session and None in transcript.messages:
            if not await self._add_page(transcript.session, transcript.messages.index(None), MAX_RESULTS):
                return

    async def fetch_near_view(self) -> None:
        """Fetch the missing messages that are in view or nearly so."""
        transcript = self._transcript
        last_tried = None
        while transcript.session:
            index = transcript.find_missing()
            if index is None:
                return
            # Above the cursor, the page that ends at the message is fetched. A page of huge messages is cut short and
            # may not reach it, so the second try starts at the message.
            is_upward = index < (transcript.cursor or 0) and index != last_tried
            start = max(0, index - _PAGE_MESSAGES + 1) if is_upward else index
            if not await self._add_page(transcript.session, start, _PAGE_MESSAGES):
                return
            last_tried = index

    async def _add_page(self, session: Session, start: int, limit: int) -> bool:
        """Fetch a page into the transcript, and return whether it held any messages."""
        page = await self._fetch_page(session["id"], start=start, limit=limit)
        if self._transcript.session is session:
            self._transcript.add_page(page)
        return bool(page["messages"])

    async def _fetch_page(
        self, session_id: str, *, around: str | None = None, start: int, limit: int = _PAGE_MESSAGES
    ) -> MessagePage:
        """Return the page around a message, or else from *start*, which counts from the end if it is negative."""
        try:
            page: MessagePage = await self._client.call(
                "sessions.get", id=session_id, around=around, start=start, limit=limit
            )
        except NotFound:
            if not around:
                raise
            return await self._fetch_page(session_id, start=start, limit=limit)  # The message has been forgotten.
        return page

    async def _fetch_subagents(self, session_id: str) -> list[Session]:
        reply = await self._client.call("sessions.list", parent=session_id, limit=MAX_RESULTS)
        subagents: list[Session] = reply["sessions"]
        return subagents
