"""Every key, declared once. The footer, the help and the command palette are made from these.

A binding names its action, which Textual carries out by calling `action_<name>` on the widget, screen or app that has
the binding. Of two bindings for one key, the first whose action applies is used.

The lists group the keys by where they work. `BOX` is for the search box, `SELECTED` for the selected row, and `READER`
for the screen that shows one session.
"""

from textual.binding import Binding

TABS = ("project", "search", "memories", "sessions", "context", "status", "injected")


def _key(keys: str, action: str, summary: str, footer: str = "") -> Binding:
    """Return a binding. The help and the palette show *summary*, and the footer shows *footer*, if given."""
    return Binding(keys, action, footer, show=bool(footer), tooltip=summary)


ANYWHERE = [
    _key("ctrl+r", "reconnect", "Start the daemon again", "Start memd"),
    _key("u", "undo", "Undo the last change", "Undo"),
    _key("slash", "search", "Search everything", "Search"),
    _key("n", "new", "Write a new memory", "New"),
    *(_key(str(number), f"tab('{tab}')", f"Go to {tab.title()}") for number, tab in enumerate(TABS)),
    _key("t", "toggle_light", "Switch between light and dark"),
    _key("T", "themes", "Choose a theme"),
    _key("ctrl+p", "palette", "Open the command palette"),
    _key("question_mark,f1", "help", "Show all keys", "Help"),
    _key("q,ctrl+c", "quit", "Quit", "Quit"),
]
MOVING = [
    _key("down,j", "step(1)", "Move down"),
    _key("up,k", "step(-1)", "Move up"),
    _key("pagedown", "page(1)", "Move down a page"),
    _key("pageup", "page(-1)", "Move up a page"),
    _key("home,g", "first", "Go to the start"),
    _key("end,G", "last", "Go to the end"),
]
OPEN = _key("enter", "enter", "Open the selected row", "Open")
PANES = [
    _key("tab", "pane(1)", "Go to the next pane"),
    _key("shift+tab", "pane(-1)", "Go to the previous pane"),
    _key("escape", "back", "Leave a text box, or step back"),
]
BOX = [
    _key("down", "screen.leave_box", "Go from the box into the list", "Results"),
    _key("up", "screen.recall_query", "Bring back an earlier search", "Earlier"),
    _key("enter", "screen.leave_box", ""),
    _key("escape", "screen.leave_box", "", "Leave the box"),
    _key("ctrl+f", "screen.filter", "Choose a filter while typing", "Filter"),
]
MEMORY = [
    _key("plus", "keep", "Keep a suggestion, new memory or side", "Keep"),
    _key("minus", "reject", "Reject a suggestion or a new memory", "Reject"),
    _key("minus", "keep_other", "Keep the other side of a conflict", "Keep that"),
    _key("e", "edit", "Edit the memory", "Edit"),
    _key("o", "source", "Open the message that it came from", "Source"),
    _key("p", "pin", "Pin or unpin the memory", "Pin"),
    _key("a", "archive", "Archive the memory", "Archive"),
    _key("a", "restore", "Restore an archived memory", "Restore"),
    _key("d", "done", "Mark the memory as done or not done", "Done"),
    _key("c", "kind", "Change the memory's kind"),
    _key("s", "scope", "Change where the memory holds"),
    _key("h", "history", "Show the memory's history", "History"),
]
TOLD = [
    _key("minus", "mute", "Never tell agents this again", "Mute"),
    _key("e", "correct", "Correct the lesson or command", "Correct"),
    _key("w", "copy_to_file", "Copy memories to AGENTS.md or CLAUDE.md", "To AGENTS.md"),
    _key("v", "review", "Review the suggestions one by one"),
    _key("M", "show_muted", "Show what is muted, and bring it back"),
]
MARKS = [
    _key("space", "mark", "Mark or unmark the row", "Mark"),
    _key("asterisk", "mark_all", "Mark all rows like this one"),
    _key("escape", "unmark", "Clear the marks", "Unmark"),
]
REVIEW_DECISIONS = [
    _key("plus", "keep", "Keep the memory", "Keep"),
    _key("minus", "reject", "Reject the memory", "Reject"),
    _key("minus", "keep_other", "Keep the other side of a conflict", "Keep that"),
    _key("e", "edit", "Edit the memory, and keep it", "Edit"),
    _key("s", "scope", "Choose where it holds, and keep it", "Scope"),
    _key("c", "kind", "Choose its kind, and keep it"),
]
REVIEW = [
    _key("right,space", "skip(1)", "Skip to the next", "Skip"),
    _key("left", "skip(-1)", "Go back to the one before"),
    _key("o,enter", "source", "Open the message that it came from", "Source"),
    _key("x,delete", "forget", "Forget the memory"),
]
SELECTED = [
    _key("space", "fold", "Fold or unfold what is selected", "Fold"),
    _key("m", "remember", "Turn the message into a memory", "Remember"),
    _key("y", "copy", "Copy the selected text", "Copy"),
    _key("x,delete", "forget", "Forget the memory, message or session"),
]
SESSION = [
    _key("o", "outline", "Show the session's outline", "Outline"),
    _key("r", "resume", "Resume the session in its agent", "Resume"),
    _key("Y", "handoff", "Copy the session's handoff", "Handoff"),
    _key("s", "subagents", "Open a subagent or the parent", "Subagents"),
    _key("I", "injected", "Show what the session was given"),
    _key("X", "forget_session", "Forget the whole session"),
]
BACK = _key("escape", "back", "", "Back")
READER = [
    BACK,
    _key("f,ctrl+f", "find", "Find in this session", "Find"),
    _key("right_square_bracket", "jump(1)", "Go to the next match or prompt", "Next"),
    _key("left_square_bracket", "jump(-1)", "Go to the previous match or prompt"),
]
FILTERS = [
    _key("f,ctrl+f", "filter", "Choose a filter", "Filter"),
    _key("A", "filter('agent')", "Filter by agent"),
    _key("P", "filter('project')", "Filter by project"),
    _key("R", "filter('role')", "Filter by role"),
    _key("D", "filter('since')", "Filter by date"),
    _key("K", "filter('kind')", "Filter by kind"),
    _key("S", "filter('state')", "Filter by state"),
    _key("W", "filter('actor')", "Filter by actor"),
    _key("F", "clear_filters", "Clear the filters", "Clear filters"),
    _key("i", "focus_box", "Go to this tab's box"),
]
CONTEXT = [_key("C", "copy_context", "Copy the whole context", "Copy all")]
STATUS = [
    _key("w", "watch", "Watch another folder", "Watch a folder"),
    _key("c", "connect", "Connect the installed agents", "Connect"),
    _key("p", "pair", "Pair with another machine of yours", "Pair"),
    _key("x", "unpair", "Unpair a machine", "Unpair"),
]
EDITOR = [
    _key("ctrl+s", "save", "Save, in the editor", "Save"),
    _key("escape", "close", "Close the editor, and keep the draft", "Close"),
]

GROUPS = {
    "On every tab": ANYWHERE,
    "A memory": [*MEMORY, *EDITOR],
    "A row": [*SELECTED, *MARKS],
    "A session": [*SESSION, *READER],
    "Moving": [OPEN, *PANES, *MOVING, *BOX],
    "Filters": FILTERS,
    "What agents are told": TOLD,
    "In a review": [*REVIEW_DECISIONS, *REVIEW],
    "Context and Status": [*CONTEXT, *STATUS],
}
"""The sections of the help."""

_LABELS = {
    "slash": "/",
    "question_mark": "?",
    "plus": "+",
    "minus": "-",
    "asterisk": "*",
    "right_square_bracket": "]",
    "left_square_bracket": "[",
    "escape": "Esc",
    "pagedown": "PgDn",
    "pageup": "PgUp",
}


def key_label(key: str) -> str:
    """Return a key, given by Textual's name for it, as it is printed on a keyboard."""
    if len(key) == 1:
        return key
    return _LABELS.get(key) or key.title()


def typed_character(key: str) -> str | None:
    """Return the character that a key types, or None for a key such as Esc."""
    if key == "space":
        return " "
    label = key_label(key)
    return label if len(label) == 1 else None


def binding_label(binding: Binding) -> str:
    """Return all the keys of a binding as they are printed on a keyboard: "Down, j"."""
    return ", ".join(map(key_label, binding.key.split(",")))
