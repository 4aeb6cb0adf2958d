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
from memd.ingest.registry import SourceRegistry
from memd.memories.parsing import parse_statement
from memd.recall import query
from memd.text.clean import clean, sanitize
from memd.text.redact import GENERATIONS, redact
from memd.text.redact.finder import HOLE
from memd.transfer.markdown import markdown_notes

ROOT = Path(__file__).parent.parent.parent
PACKAGES = [ROOT / "memd", ROOT / "plugins/memd_plugins"]
BOUNDED = {
    "memd.text.redact.(first_values|second.shapes)": 200,
    "memd.text.redact.second": 400,  # `secrets` times the rules that use them on long texts.
    "memd.distill.rules.(?!voice|pasted)": 450,
    "memd.memories.(compare|parsing|attributes|vocabulary|statement_ids)": 1000,
    "memd.recall.relevance _IDENTIFIER": 200,
    "memd.sync.projects": 400,
    "memd.(runtime.(config|folder_patterns)|system.projects|sync|connect.plan)": 4096,
    r".* _(FILE|LAYOUTS|IN_PROJECT|PLACE|SESSION_KEY)\b": 4096,
}
"""The patterns that only ever see so many characters: a secret, a sentence, a name or a path."""
SIGNS = " a\n1A_-./\\\"'<>`#*:=!é\u0301"
MOST_SECONDS = 0.25
LINE_BYTES, LINE_SECONDS = 10**7, 60
WHOLE = {"_LAYOUTS": "fullmatch", "RULES": "match"}
"""How the patterns in a table are applied, if they are not searched for."""
METHODS = "match|fullmatch|search|sub|findall|finditer|split"


def patterns():
    """Yield each pattern's place, the pattern, and how it is applied."""
    for package in PACKAGES:
        for path in sorted(package.rglob("*.py")):
            if not re.search(r"\bre\.", source := path.read_text()):
                continue
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            known = vars(import_module(name.removesuffix(".__init__")))
            for label, value in known.items():
                for pattern in {id(each): each for each in _inside(value)}.values():
                    used = re.findall(rf"\b{label}\.({METHODS})\b", source) or [
                        getattr(value, "__name__", WHOLE.get(label, "search"))
                    ]
                    yield from ((f"{name} {label}", pattern, method) for method in set(used))
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and (call := re.fullmatch(rf"re\.({METHODS})", ast.unparse(node.func))):
                    try:
                        yield f"{name} line {node.lineno}", re.compile(eval(ast.unparse(node.args[0]), known)), call[1]
                    except NameError:  # It is made from a caller's words.
                        continue


def _inside(value):
    if isinstance(value := getattr(value, "__self__", value), re.Pattern):
        yield value
    for each in value if isinstance(value, list | tuple) else ():
        yield from _inside(each)


def hostile(pattern, most=150):
    """Return lines, each as what leads up to a repeat and what is repeated."""
    found, pick = set(), random.Random(1)

    def walk(nodes, lead):
        text = ""
        for kind, given in nodes:
            match kind.name:
                case "LITERAL":
                    text += chr(given)
                case "IN" | "ANY" | "NOT_LITERAL":
                    one = re._compiler.compile(_parser.SubPattern(_parser.State(), [(kind, given)]))
                    text += pick.choice([sign for sign in SIGNS + "一•“" if one.match(sign)] or ["a"])
                case "BRANCH":
                    text += walk(pick.choice(given[1]), lead + text)
                case "SUBPATTERN" | "ATOMIC_GROUP":
                    text += walk(given[-1] if kind.name == "SUBPATTERN" else given, lead + text)
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    body = walk(given[2], lead + text)
                    if given[1] > 1000:
                        found.update([(lead + text, body), ("", lead + text + body), ("", lead + text)])
                    text += body * min(max(given[0], pick.randrange(2)), given[1])
        found.add((lead, text))
        return text

    parsed = _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(40):
        walk(parsed, "")
    lines = sorted(each for each in found if each[1])
    return pick.sample(lines, min(most, len(lines)))


def line(lead, repeated, length):
    return f"{lead}{repeated * (length // len(repeated))}\0\n!"


def seconds(run, text, most):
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
    text = text.encode("latin-1", "replace") if isinstance(pattern.pattern, bytes) else text
    return getattr(pattern, method if method in ("match", "fullmatch", "search") else "findall")(text)


def check_patterns():
    every = [(place, pattern, partial(apply, pattern, method)) for place, pattern, method in patterns()]
    every += [(f"redact {rule.name}", re.compile(rule.pattern), redact) for rule in GENERATIONS[0].rules]
    for place, pattern, run in every:
        bound = next((length for where, length in BOUNDED.items() if re.match(where, place)), None)
        for each in hostile(pattern, 25 if bound or run is redact else 150):
            short = seconds(run, line(*each, bound or 4000), MOST_SECONDS)
            if short >= MOST_SECONDS or (
                not bound and short > 0.002 and seconds(run, line(*each, 32_000), 30 * short) > 24 * short
            ):
                yield f"{place}: {each!r:.100}"
                break
    print(f"Tried {len(every)} patterns.")


def readers(folder):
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
        yield agent, partial(plugin, max(samples.samples(agent), key=lambda each: len(each["text"])))


def check_readers():
    repeats = [" ", "a ", "\u0301\u0316", "<a_b>", "<user_query>", "<system-reminder>", "<memd-recall ", "```a\n"]
    lines = [("", each) for each in repeats] + [("- a", "\nmore words"), ("# Actor `", "`, project `")]
    with tempfile.TemporaryDirectory() as folder:
        for name, run in readers(Path(folder)):
            took = {each: seconds(run, line(*each, LINE_BYTES), LINE_SECONDS) for each in lines}
            print(f"{name}: at most {max(took.values()):.1f} s", flush=True)
            yield from (f"{name}: {each!r}" for each in lines if took[each] >= LINE_SECONDS)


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
        for each in lines:
            ending = rule.secret + rest
            short = seconds(redact, line(*each, 20_000).replace("\0", ending), 5)
            long = seconds(redact, line(*each, 80_000).replace("\0", ending), 20)
            slowest = max(slowest, long)
            if short >= 0.5 or (long > 0.1 and long > 9 * short):
                yield f"redact {rule.name}: {each!r:.100} {short:.2f} s, then {long:.2f} s"
    print(f"secrets: at most {slowest:.1f} s for 80 KB")


def out_of_time(*_):
    raise TimeoutError


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, out_of_time)
    checks, slow = {"patterns": check_patterns, "readers": check_readers, "secrets": check_secrets}, False
    for finding in (each for name in sys.argv[1:] or checks for each in checks[name]()):
        slow = True
        print("SLOW", finding, flush=True)
    sys.exit(slow)
