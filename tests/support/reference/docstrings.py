"""Read the docstrings that stand under a class's fields. Python does not keep those, so they come from the source."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def bases_of(cls):
    """Return a class's bases that are memd's own, as it declares them. A TypedDict has none at run time."""
    namespace = vars(sys.modules[cls.__module__])
    bases = [namespace[base.id] for base in _definition(cls).bases]
    return [base for base in bases if base.__module__.startswith("memd.")]


def of_fields(cls):
    """Return the docstring of each field that has one, inherited fields included."""
    found = {}
    for base in bases_of(cls):
        found |= of_fields(base)
    for field, below in pairwise(_definition(cls).body):
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
            found[field.target.id] = one_line(below.value.value)
    return found


def one_line(text):
    return " ".join(text.split())


def _definition(cls):
    return _classes_in(sys.modules[cls.__module__])[cls.__name__]


@cache
def _classes_in(module):
    return {node.name: node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ClassDef)}
