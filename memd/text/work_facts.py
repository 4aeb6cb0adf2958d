"""Say what an episode, an error's history and a line's origin amount to, in the same words for a person and a model.

An *episode* is one request and all that came of it. A *fact* is a label with its text, on one line.
"""

from __future__ import annotations

from datetime import datetime

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Commit, Ending, Episode, GroupedHit, HitGroup, Lesson, LineOrigin, Sightings

Fact = tuple[str, str]

BLOCKED = "What followed a refusal or a failed git hook, or switched a safeguard off, is not offered as a fix."
CORRECTED = "before a correction"
REVISITED = "later work on this is above"
_TEXT_CHARS = 400
_BRIEF_CHARS = 240
_COMPARED_CHARS = 60
_SHORT_SHA = 8
_MOST_FILES = 6
_MOST_COMMITS = 5
_REASONS = ("Context", "Background", "Problem", "Motivation", "Root Cause", "Root cause")
"""The headings under which a plan says why it is needed."""
_LEADS = ("#", "Plan:", "Summary", ":", *_REASONS)
"""What may stand between a plan's title and its first sentence."""


def episode_facts(episode: Episode, *, is_brief: bool = False) -> list[Fact]:
    """Return what there is to say of an episode besides its title. *is_brief* leaves out the request and the files."""
    facts = [
        ("Asked", "" if is_brief else _shorten(_beyond_title(episode), _TEXT_CHARS)),
        ("Outcome", _shorten(episode["outcome"], _BRIEF_CHARS if is_brief else _TEXT_CHARS)),
        ("Edited", "" if is_brief else _some(episode["files"], _MOST_FILES)),
        ("Commits", _some([commit_label(commit) for commit in episode["commits"]], _MOST_COMMITS, "; ")),
        ("Pull requests", " ".join(episode["pull_requests"])),
        *(("Left open", item) for item in episode["open_items"]),
    ]
    return [(label, text) for label, text in facts if text]


def commit_label(commit: Commit) -> str:
    """Return a commit's short hash and its subject."""
    note = " (by hand)" if commit["by_hand"] else ""
    return f"{commit['sha'][:_SHORT_SHA]} {commit['subject']}{note}".strip()


def facts_to_add(group: HitGroup) -> list[Fact]:
    """Return the reason that an episode's plan gave, and how the episode ended, unless its hits already show that."""
    episode = group["episode"]
    if not episode or all(hit["sessions"] > 1 for hit in group["hits"]):  # Those stand for many episodes.
        return []
    request = episode["request"]
    has_reason = request.startswith("#") and any(f"# {heading}" in request[:_BRIEF_CHARS] for heading in _REASONS)
    shown = " ".join(hit["snippet"] for hit in group["hits"])
    facts = [("Reason", _beyond_title(episode) if has_reason else ""), ("Outcome", episode["outcome"])]
    shortened = [(label, _shorten(text, _BRIEF_CHARS)) for label, text in facts]
    return [(label, text) for label, text in shortened if not _is_shown(text, shown)]


def correction_to_add(group: HitGroup) -> str:
    """Return the correction that some of a group's hits came before, unless it is a hit itself."""
    correction = group["correction"] or ""
    return "" if any(hit["snippet"] == correction for hit in group["hits"]) else correction


def hit_notes(hit: GroupedHit, group: HitGroup) -> list[str]:
    """Return what a reader must know of a hit: that it has repeats, or may no longer hold."""
    notes = []
    if hit["repeats"] > 1:
        notes.append(f"{hit['repeats']} alike in {count(hit['sessions'], 'session')}")
    if hit["is_corrected"]:
        notes.append(CORRECTED)
    if group["is_revisited"]:
        notes.append(REVISITED)
    return notes


def line_note(origin: LineOrigin) -> str:
    """Return how far the episodes that were found for a line are known to have written it."""
    sha = (origin["commit"] or "")[:_SHORT_SHA]
    if origin["found_by"] == "commit":
        return f"The line was last changed by commit {sha}."
    cause = f"No recorded work made the line's commit, {sha}" if sha else "Git shows no commit for the line"
    shown = "whose edits hold its text" if origin["found_by"] == "text" else "on the whole file"
    return f"{cause}. This is the work {shown}."


def sightings_summary(seen: Sightings) -> str:
    """Return how often and when an error was seen."""
    first, last = local_day(seen["first"]), local_day(seen["last"])
    days = f"on {last}" if first == last else f"first {first}, last {last}"
    subject = "Seen" if seen["is_exact"] else "A similar error was seen"
    return f"{subject} {count(seen['times'], 'time')} in {count(seen['sessions'], 'session')}, {days}"


def lesson_text(lesson: Lesson) -> str:
    """Return a mistake with its remedy."""
    return f"`{lesson['failed']}` failed ({lesson['error']}). `{lesson['worked']}` worked instead."


def ending_facts(ending: Ending) -> list[Fact]:
    """Return what an episode did after an error, and how it ended."""
    facts = [
        ("Then edited", _some(ending["files"], _MOST_FILES)),
        *(("Then ran", command) for command in ending["commands"]),
        ("Then passed", ending["passed"] or ""),
        ("Unconfirmed", "" if ending["passed"] else "no command that was run afterwards shows that this ended it"),
        *(fact for fact in episode_facts(ending["episode"]) if fact[0] in ("Outcome", "Commits", "Pull requests")),
    ]
    return [(label, text) for label, text in facts if text]


def local_day(iso_time: str) -> str:
    """Return the day of an ISO time in the local time zone, as "2026-03-01"."""
    return datetime.fromisoformat(iso_time).astimezone().date().isoformat()


def count(number: int, noun: str) -> str:
    """Return a number with a noun whose plural ends in "s"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _beyond_title(episode: Episode) -> str:
    """Return the request if it says more than the title. Of a plan, that is what follows its heading: the reason."""
    request, title = episode["request"], episode["title"]
    if request == title:
        return ""
    if title.endswith("…") and request.startswith(title[:-1]):
        return "…" + request[len(title) - 1 :].lstrip()
    if not request.startswith("#") or title not in request:
        return request
    reason = request.partition(title)[2].strip()
    while lead := next((lead for lead in _LEADS if reason.startswith((f"{lead} ", f"{lead}#", f"{lead}:"))), None):
        reason = reason.removeprefix(lead).strip()
    return reason


def _is_shown(text: str, snippets: str) -> bool:
    """Whether snippets hold a text's start, or its second half."""
    return text[:_COMPARED_CHARS] in snippets or text[len(text) // 2 :].removesuffix("…") in snippets


def _some(items: list[str], most: int, separator: str = ", ") -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def _shorten(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[:max_chars].rsplit(" ", 1)[0] + "…"
