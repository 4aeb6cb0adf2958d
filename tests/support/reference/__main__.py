"""Bring the generated parts of the manual up to date."""

from tests.support import reference

for name in reference.PAGES:
    reference.path_of(name).write_text(reference.render(name))
