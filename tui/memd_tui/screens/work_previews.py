"""Fetch what the preview shows for an episode, a session, a file or a commit.

An *episode* is one request and all that came of it.
"""

from memd.protocol import MAX_RESULTS, Episode, EpisodeDetails, Session
from memd_tui.async_client import AsyncClient
from memd_tui.draw import work
from memd_tui.draw.blocks import Block, Subject, paragraph

_PREVIEW_EPISODES = 30


async def fetch_episode(client: AsyncClient, episode: Episode, file: str | None = None) -> list[Block]:
    """Return an episode in full. With a *file*, only that file's edits are shown."""
    details: EpisodeDetails = await client.call("episodes.get", session=episode["session"], message=episode["message"])
    return work.episode_blocks(episode, details, file)


async def fetch_session(client: AsyncClient, session: Session) -> list[Block]:
    """Return a session's goal and outcome, its episodes, its commits and its files."""
    return work.session_blocks(session, await fetch_episodes_of(client, session["id"]))


async def fetch_episodes_of(client: AsyncClient, session_id: str, query: str = "") -> list[Episode]:
    """Return a session's episodes, or those that fit a query, the earliest first."""
    page = await client.call("episodes", session=session_id, query=query or None, limit=MAX_RESULTS)
    episodes: list[Episode] = page["episodes"]
    return sorted(episodes, key=lambda episode: episode["time"]) if query else episodes[::-1]


async def fetch_subject(client: AsyncClient, subject: Subject) -> list[Block]:
    """Return the latest episodes of a project, a file or a commit, by day."""
    page = await client.call("episodes", limit=_PREVIEW_EPISODES, **subject._asdict())
    blocks = work.rows_by_day(page["episodes"])
    return [*blocks, paragraph("`Enter` in the list shows earlier work too.")] if page["next"] else blocks
