"""The tables in docs/keys.md, from the bindings that also make the TUI's help."""

from memd_tui import keys


def paragraphs():
    for heading, bindings in keys.GROUPS.items():
        yield f"## {heading}"
        rows = [f"| {_labels(binding)} | {binding.tooltip} |" for binding in bindings if binding.tooltip]
        yield "\n".join(["| Key | Action |", "| --- | --- |", *rows])


def _labels(binding):
    return ", ".join(f"`{keys.key_label(key)}`" for key in binding.key.split(","))
