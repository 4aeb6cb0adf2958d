"""Give a widget the `Renderer` that it draws with."""

from textual.widget import Widget

from memd_tui.draw.palette import Palette, palette_for
from memd_tui.draw.renderer import Renderer
from memd_tui.services import services_of


def current_palette(widget: Widget) -> Palette:
    """Return the palette of the theme that the widget's app is in."""
    return palette_for(widget.app.theme_variables, dark=widget.app.current_theme.dark)


def renderer_for(widget: Widget, width: int) -> Renderer:
    """Return a renderer for lines of *width* columns, with the theme and the time of the widget's app."""
    return Renderer(width, current_palette(widget), services_of(widget).now())
