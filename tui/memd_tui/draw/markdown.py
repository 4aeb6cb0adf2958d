"""Markdown as agents write it. Nothing in it is hidden, followed or sent to the terminal."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from memd_tui.draw.pen import Inks

# Tags, entities and link definitions stay as they were typed, and so does text that is merely indented.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["entity", "image", "reference", "code", "lheading", "escape", "autolink"])


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shade = console.get_style("markdown.code_block").bgcolor
        assert shade
        code = str(self.text).rstrip()
        yield Syntax(
            code, self.lexer_name, theme=self.theme, word_wrap=True, padding=(0, 1), background_color=shade.name
        )


class _Message(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
    }

    def __init__(self, text: str, code_theme: str) -> None:
        super().__init__("", code_theme=code_theme, hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            _as_typed(token)


def _as_typed(token: Token) -> None:
    if token.type == "softbreak":
        token.type = "hardbreak"
    elif token.markup in ("_", "__"):  # It is far more often `__init__.py` than emphasis.
        token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup


@lru_cache(256)
def rendered(text: str, width: int, inks: Inks) -> Sequence[Text]:
    console = _console(inks)
    document = _Message(text, "one-dark" if inks.dark else "friendly")
    lines = console.render_lines(document, console.options.update_width(width), pad=False)
    texts = [Text.assemble(*((segment.text, segment.style or "") for segment in line)) for line in lines]
    filled = [number for number, line in enumerate(texts) if line.plain.strip()]
    return texts[filled[0] : filled[-1] + 1] if filled else []


@lru_cache(4)
def _console(inks: Inks) -> Console:
    styles = dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "table.header"], inks.primary + Style(bold=True))
    styles |= {"code": inks.accent, "code_block": inks.shade, "link": inks.primary, "link_url": inks.dim}
    styles |= {"block_quote": inks.dim, "hr": inks.faint, "table.border": inks.faint}
    styles |= {"item.bullet": inks.dim, "item.number": inks.dim, "list": inks.dim}
    theme = Theme({f"markdown.{name}": style for name, style in styles.items()})
    return Console(
        theme=theme, markup=False, emoji=False, highlight=False, force_terminal=True, color_system="truecolor"
    )
