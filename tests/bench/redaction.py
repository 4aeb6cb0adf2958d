"""Measure how much of real transcripts each generation of redaction changes, how fast, and which passwords it misses.

Run it with: uv run python tests/bench/redaction.py [FOLDER ...] [--show GENERATION] [--passwords COUNT]

Each folder is searched for Claude Code transcripts. `--show` prints what one generation takes, so that it can be
judged. That can include real secrets.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from pathlib import Path

from memd.ingest import tool_calls
from memd.text.clean import clean
from memd.text.redact import GENERATION, GENERATIONS, redact
from tests.support import passwords

KINDS = ("prose", "tools")


def messages(folders):
    """Yield the kind and the text of each message, as the text reaches the redactor."""
    for folder in folders:
        for path in sorted(folder.rglob("*.jsonl")):
            for line in path.read_bytes().splitlines():
                content = json.loads(line).get("message", {}).get("content") or []
                blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
                for block in blocks:
                    kind, text = _message(block)
                    if text.strip():
                        yield kind, clean(text)


def _message(block):
    if block["type"] == "tool_use":
        return "tools", f"{block['name']}\n{tool_calls.as_text(block['input'])}"
    if block["type"] == "tool_result":
        return "tools", tool_calls.as_text(block.get("content"))
    return "prose", block.get("text", "")


def taken(text, generation):
    """Yield the rule's name, what precedes, what is taken and what follows, for each secret of one generation."""
    raw = redact(text, generation - 1).encode()
    for rule, (start, end) in GENERATIONS[generation - 1].secrets(raw):
        if generation == 1:  # Its spans count bytes.
            parts = [part.decode() for part in (raw[:start], raw[start:end], raw[end:])]
        else:
            given = raw.decode()
            parts = [given[:start], given[start:end], given[end:]]
        yield rule, parts[0][-50:], parts[1], parts[2][:25]


def report_changes(texts, generation):
    print(f"\nGeneration {generation}")
    for kind in KINDS:
        changed = [text for text in texts[kind] if redact(text, generation) != redact(text, generation - 1)]
        messages_by_rule, characters_by_rule = Counter(), Counter()
        for text in changed:
            secrets = list(taken(text, generation))
            messages_by_rule.update({rule for rule, *_ in secrets})
            for rule, _, secret, _ in secrets:
                characters_by_rule[rule] += len(secret)
        characters = characters_by_rule.total()
        all_characters = sum(map(len, texts[kind]))
        print(
            f"  {kind}: {len(changed)} of {len(texts[kind]):,} messages ({len(changed) / len(texts[kind]):.3%}),"
            f" {characters:,} of {all_characters:,} characters ({characters / all_characters:.4%})"
        )
        for rule, count in messages_by_rule.most_common():
            print(f"    {rule}: {count} messages, {characters_by_rule[rule]:,} characters")


def report_speed(texts):
    every = [text for kind in KINDS for text in texts[kind]]
    megabytes = sum(len(text.encode()) for text in every) / 1e6
    print(f"\n{megabytes:.0f} MB, in processor time, best of three")
    for generation in range(1, GENERATION + 1):
        seconds = min(_seconds(every, generation) for _ in range(3))
        print(f"  up to generation {generation}: {seconds:.2f} s, {megabytes / seconds:.0f} MB/s")


def _seconds(texts, generation):
    began = time.process_time()
    for text in texts:
        redact(text, generation)
    return time.process_time() - began


def show(texts, generation):
    found = defaultdict(list)
    for kind in KINDS:
        for text in texts[kind]:
            for rule, before, secret, after in taken(text, generation):
                found[rule, secret].append(f"{kind} {before!r} «{secret[:80]}» {after!r}")
    for (rule, _), places in sorted(found.items()):
        print(f"{rule} x{len(places)} {places[0]}")


def report_passwords(count):
    print(f"\nShare of random passwords of which a part survives, by generation: {count} in each position")
    for name, alphabet in passwords.ALPHABETS.items():
        for length in passwords.LENGTHS:
            tried = list(passwords.in_positions(alphabet, length, count))
            shares = []
            for generation in range(1, GENERATION + 1):
                survivors = sum(passwords.survives(password, redact(text, generation)) for text, password in tried)
                shares.append(f"{survivors / len(tried):6.2%}")
            print(f"  {name:18} {length:2}: {'  '.join(shares)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--show", type=int, metavar="GENERATION")
    parser.add_argument("--passwords", type=int, metavar="COUNT")
    options = parser.parse_args()
    texts = defaultdict(list)
    for kind, text in messages(options.folders):
        texts[kind].append(text)
    if options.show:
        show(texts, options.show)
    elif texts:
        for generation in range(1, GENERATION + 1):
            report_changes(texts, generation)
        report_speed(texts)
    if options.passwords:
        report_passwords(options.passwords)


if __name__ == "__main__":
    main()
