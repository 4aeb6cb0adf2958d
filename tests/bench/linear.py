"""Look for text on which a pattern, or a reader that uses it, takes more than linear time.

Run it with: uv run python tests/bench/linear.py [patterns|readers|secrets]

`patterns` makes hostile lines from each regular expression's own parts, and times it on a short and a long one.
`readers` gives lines of 10 MB to what reads outside text. `secrets` repeats the pieces of each redaction rule's sample.
It exits 1 if any of them finds something.
"""

import ast
import json
import random
import re
import signal
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from re import _parser

import samples

from memd.connect import jsonc
from memd.distill.rules import distil
from memd.ingest.markdown_notes import markdown_notes
from memd.ingest.registry import SourceRegistry
from memd.memories.parsing import parse_statement
from memd.recall import query
from memd.text.clean import clean, sanitize
from memd.text.redact import GENERATIONS, redact
from memd.text.redact.finder import HOLE

ROOT = Path(__file__).parent.parent.parent
PACKAGES = [ROOT / "memd", ROOT / "plugins/memd_plugins"]
BOUNDED = {
    "memd.text.redact.(first_values|second.shapes)": 200,
    "memd.text.redact.second.assignments _NESTED_TAG": 3200,
    "memd.text.redact.second.commands _(END_OF_COMMAND|ENTRY_NAME)": 1600,
    "memd.text.redact.second": 400,  # `secrets` times the rules that use them on long texts.
    "memd.text.replies _FILLER": 220,
    "memd.text.replies _BREAK": 1200,
    "memd.distill.rules.pasted _SENDER": 120,
    "memd.distill.rules.(?!own_words|pasted)": 450,
    "memd.memories.(compare|parsing|attributes|vocabulary|statement_ids)": 1000,
    "memd.recall.relevance _IDENTIFIER": 200,
    "memd.store.wal _TABLE_NAME": 200,  # It sees a record with a right checksum, which holds two names.
    "memd.system.git": 400,
    "memd.projects.shown_remotes": 500,
    "memd.(runtime.(config|folder_patterns)|system.worktrees|sync|connect.plan)": 4096,
    r".* _(FILE|LAYOUTS|IN_PROJECT|PLACE|SESSION_KEY)\b": 4096,
}
"""The patterns that only ever see so many characters: a secret, a sentence, a name or a path."""
CHARACTERS = " a\n1A_-./\\\"'<>`#*:=!é\u0301一•“"
"""What a hostile line takes from where a pattern allows a class of characters."""
METHOD_BY_TABLE = {"_LAYOUTS": "fullmatch", "RULES": "match"}
"""How the patterns in a table are applied, if they are not searched for."""
METHODS = "match|fullmatch|search|sub|findall|finditer|split"
WALKS = 40
UNLIMITED_REPEATS = 1000
"""A repeat that allows more than this counts as having no limit."""

MOST_SECONDS = 0.25
MEASURABLE_SECONDS = 0.002
SHORT_CHARS = 4000
LONG_CHARS = 8 * SHORT_CHARS
MOST_GROWTH = 24
"""On the long line, a linear pattern takes 8 times as long, and a quadratic one 64 times."""
LINE_BYTES = 10**7
LINE_SECONDS = 60


def patterns():
    """Yield each pattern's place, the pattern, and the name of the method by which it is applied."""
    for package in PACKAGES:
        for path in sorted(package.rglob("*.py")):
            source = path.read_text()
            if not re.search(r"\bre\.", source):
                continue
            module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            names = vars(import_module(module.removesuffix(".__init__")))
            yield from _named_patterns(module, source, names)
            yield from _inline_patterns(module, source, names)


def _named_patterns(module, source, names):
    for name, value in names.items():
        for pattern in dict.fromkeys(_patterns_inside(value)):
            methods = set(re.findall(rf"\b{name}\.({METHODS})\b", source))
            default = getattr(value, "__name__", METHOD_BY_TABLE.get(name, "search"))
            for method in methods or [default]:
                yield f"{module} {name}", pattern, method


def _patterns_inside(value):
    """Yield the compiled patterns in a value: a pattern, one of its methods, or a nested list of those."""
    value = getattr(value, "__self__", value)
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _patterns_inside(item)


def _inline_patterns(module, source, names):
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in calls:
        function = re.fullmatch(rf"re\.({METHODS})", ast.unparse(call.func))
        if not function:
            continue
        try:
            pattern = eval(ast.unparse(call.args[0]), names)
        except NameError:  # It is made from a caller's words.
            continue
        yield f"{module} line {call.lineno}", re.compile(pattern), function[1]


def hostile_lines(pattern, most):
    """Return lines that a pattern nearly matches, each as what leads up to a repeat and what is repeated."""
    found = set()
    pick = random.Random(1)

    def walk(nodes, lead):
        """Return a random text that matches *nodes*, and note each repeat on the way."""
        text = ""
        for kind, argument in nodes:
            match kind.name:
                case "LITERAL":
                    text += chr(argument)
                case "IN" | "ANY" | "NOT_LITERAL":
                    text += pick.choice(_matching_characters(kind, argument))
                case "BRANCH":
                    text += walk(pick.choice(argument[1]), lead + text)
                case "SUBPATTERN":
                    text += walk(argument[-1], lead + text)
                case "ATOMIC_GROUP":
                    text += walk(argument, lead + text)
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    least_repeats, most_repeats, repeated = argument
                    body = walk(repeated, lead + text)
                    if most_repeats > UNLIMITED_REPEATS:
                        found.update([(lead + text, body), ("", lead + text + body), ("", lead + text)])
                    text += body * min(max(least_repeats, pick.randrange(2)), most_repeats)
        found.add((lead, text))
        return text

    parsed = _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(WALKS):
        walk(parsed, "")
    lines = sorted((lead, repeated) for lead, repeated in found if repeated)
    return pick.sample(lines, min(most, len(lines)))


def _matching_characters(kind, argument):
    character_class = re._compiler.compile(_parser.SubPattern(_parser.State(), [(kind, argument)]))
    return [character for character in CHARACTERS if character_class.match(character)] or ["a"]


def line(lead, repeated, length):
    """Return a line of about *length* characters, with an ending on which most patterns fail."""
    return f"{lead}{repeated * (length // len(repeated))}\0\n!"


def seconds(run, text, most):
    """Return the processor time that `run(text)` takes. It is stopped after *most* seconds."""
    began = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, most)
    try:
        run(text)
    except TimeoutError:
        return most
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - began


def apply(pattern, method, text):
    if isinstance(pattern.pattern, bytes):
        text = text.encode("latin-1", "replace")
    if method not in ("match", "fullmatch", "search"):
        method = "findall"
    return getattr(pattern, method)(text)


def is_slow(run, lead, repeated, bound):
    """Whether *run* is slow on the longest line that it can meet, or with no *bound*, worse than linear."""
    short = seconds(run, line(lead, repeated, bound or SHORT_CHARS), MOST_SECONDS)
    if short >= MOST_SECONDS:
        return True
    if bound or short <= MEASURABLE_SECONDS:
        return False
    allowed = MOST_GROWTH * short
    return seconds(run, line(lead, repeated, LONG_CHARS), 1.25 * allowed) > allowed


def check_patterns():
    every = [(place, pattern, partial(apply, pattern, method)) for place, pattern, method in patterns()]
    every += [(f"redact {rule.name}", re.compile(rule.pattern), redact) for rule in GENERATIONS[0].rules]
    for place, pattern, run in every:
        bound = next((length for where, length in BOUNDED.items() if re.match(where, place)), None)
        for lead, repeated in hostile_lines(pattern, most=25 if bound or run is redact else 150):
            if is_slow(run, lead, repeated, bound):
                yield f"{place}: {(lead, repeated)!r:.100}"
                break
    print(f"Tried {len(every)} patterns.")


def readers(folder):
    """Yield a name and a function for each thing that reads outside text."""

    def settings(text):
        try:
            jsonc.loads(text)
        except ValueError:
            return

    def plugin(sample, text):
        whole = text if sample["agent"] == "aider" else json.dumps(text)[1:-1]
        content = re.sub(r'"(?:text|content)": ?"|#### ', lambda found: found[0] + whole, sample["text"], count=2)
        samples.read(sample, content.encode(), folder, registry)

    registry = SourceRegistry()
    yield from {"clean": clean, "sanitize": sanitize, "statement": parse_statement, "jsonc": settings}.items()
    yield "distil", lambda text: list(distil(text))
    yield "markdown", lambda text: list(markdown_notes(text))
    yield "phrase", query.parse('"a a b"').is_met_by
    for agent in registry.sources:
        yield agent, partial(plugin, max(samples.samples(agent), key=lambda sample: len(sample["text"])))


def check_readers():
    repeats = [" ", "a ", "\u0301\u0316", "<a_b>", "<user_query>", "<system-reminder>", "<memd-recall ", "```a\n"]
    lines = [("", repeated) for repeated in repeats] + [("- a", "\nmore words"), ("# Actor `", "`, project `")]
    with tempfile.TemporaryDirectory() as folder:
        for name, run in readers(Path(folder)):
            took = {parts: seconds(run, line(*parts, LINE_BYTES), LINE_SECONDS) for parts in lines}
            print(f"{name}: at most {max(took.values()):.1f} s", flush=True)
            yield from (f"{name}: {parts!r}" for parts in lines if took[parts] >= LINE_SECONDS)


def check_secrets():
    slowest = 0
    for rule in GENERATIONS[1].rules:
        lead, _, rest = rule.sample.partition(HOLE)
        lines = [
            ("", lead or " "),
            ("", lead + rule.secret),
            ("", f"{lead}{rule.secret}{rest}\n"),
            ("", f"{lead}word{rest} "),
        ]
        lines += [(lead, repeated) for repeated in (rule.secret, "a", "a ", "\\", '"', ")", "@", "1 ", "\n  a: b")]
        for parts in lines:
            ending = rule.secret + rest
            short = seconds(redact, line(*parts, 20_000).replace("\0", ending), 5)
            long = seconds(redact, line(*parts, 80_000).replace("\0", ending), 20)
            slowest = max(slowest, long)
            if short >= 0.5 or (long > 0.1 and long > 9 * short):
                yield f"redact {rule.name}: {parts!r:.100} {short:.2f} s, then {long:.2f} s"
    print(f"secrets: at most {slowest:.1f} s for 80 KB")


def out_of_time(*_):
    raise TimeoutError


def main():
    signal.signal(signal.SIGPROF, out_of_time)
    checks = {"patterns": check_patterns, "readers": check_readers, "secrets": check_secrets}
    status = 0
    for name in sys.argv[1:] or checks:
        for finding in checks[name]():
            print("SLOW", finding, flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
