"""The styles that text is drawn in, derived from the colours of the Textual theme in use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

from rich.style import Style
from textual.color import Color

BOLD = Style(bold=True)
_MIN_CONTRAST = 0.4  # The difference in brightness, out of 1, at which a colour is legible on the background.


@dataclass(frozen=True, eq=False)
class Palette:
    """The styles of one theme. Palettes compare by identity, which makes them cheap keys for caches."""

    dark: bool
    dim: Style
    faint: Style
    strong: Style
    accent: Style
    primary: Style
    secondary: Style
    success: Style
    warning: Style
    error: Style
    match: Style
    """A match of the query."""
    code_background: Style
    cursor_background: Style
    marked_background: Style

    def agent_style(self, agent: str) -> Style:
        """Return the colour of an agent's name, which is the same in every run."""
        known = {"claude": self.warning, "codex": self.primary, "gemini": self.secondary, "strands": self.success}
        if agent in known:
            return known[agent]
        choices = [self.accent, *known.values()]
        return choices[crc32(agent.encode()) % len(choices)]


def palette_for(variables: Mapping[str, str], *, dark: bool) -> Palette:
    """Return the palette for a theme's CSS variables. The same colours give the same object."""
    return _build_palette(
        dark,
        foreground=variables["foreground"],
        background=variables["background"],
        accent=variables["accent"],
        primary=variables["primary"],
        secondary=variables["secondary"],
        success=variables["success"],
        warning=variables["warning"],
        error=variables["error"],
        text_primary=variables["text-primary"],
        text_secondary=variables["text-secondary"],
    )


@lru_cache(4)
def _build_palette(dark: bool, **css_colours: str) -> Palette:
    colours = {name: Color.parse(value) for name, value in css_colours.items()}
    foreground = colours["foreground"]
    background = colours["background"]

    def legible(name: str) -> Color:
        """Return a colour, or its text variant if the theme means it as a background and it would be hard to read."""
        contrast = abs(colours[name].brightness - background.brightness)
        return colours[name] if contrast > _MIN_CONTRAST else colours[f"text_{name}"]

    def text_in(colour: Color) -> Style:
        return Style(color=colour.rich_color)

    def tinted_with(colour: Color, share: float) -> Style:
        return Style(bgcolor=background.blend(colour, share).rich_color)

    return Palette(
        dark=dark,
        dim=text_in(foreground.blend(background, 0.38)),
        faint=text_in(foreground.blend(background, 0.72)),
        strong=text_in(foreground) + BOLD,
        accent=text_in(colours["accent"]),
        primary=text_in(legible("primary")),
        secondary=text_in(legible("secondary")),
        success=text_in(colours["success"]),
        warning=text_in(colours["warning"]),
        error=text_in(colours["error"]),
        match=text_in(foreground) + tinted_with(colours["warning"], 0.35) + Style(bold=True, underline=True),
        code_background=tinted_with(foreground, 0.07),
        marked_background=tinted_with(colours["accent"], 0.2),
        cursor_background=tinted_with(legible("primary"), 0.14),
    )
