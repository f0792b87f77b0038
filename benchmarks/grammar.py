"""Time the comment grammar on ordinary and hostile text of growing size: `python -m benchmarks.grammar`."""

import time
from collections.abc import Callable

from reviews.grammar.mentions import read_mentions
from reviews.grammar.verdicts import read_verdict

SIZES = (1_000, 10_000, 100_000, 1_000_000)
ENDING = "\n/approve @Dev"  # at the very end, so that everything before it has to be read
EVERYDAY = {
    "ordinary comment": "Rebased on main and fixed the flaky retry test. The logs are in the last CI run.",
    "near miss": "LGTM",
    "verdict": "Ran the migration both ways.\n\n/approve thanks @Dev",
}
REPEATED = {
    "prose": "The retry path holds up, and the tests (all 42 of them) pass on my machine as well.\n\n",
    "one word": "a",
    "spaces": " ",
    "blank lines": "\n",
    "short lines": "a\n",
    "brackets": "[",
    "images": "![[",
    "open links": "[a](",
    "link titles": '[a](b "',
    "emphasis": "*a _b ",
    "stars": "*",
    "tildes": "~a ~~b ",
    "backticks": "`a``b```c ",
    "entities": "&a",
    "open comments": "a <!--",
    "open tags": "<a b='",
    "elements": "<div>",
    "quotes": ">",
    "lazy quotes": "> > > > a\nb\n",
    "lists": "- ",
    "nested lists": "- - - - - - a\n",
    "table cells": "|a",
    "sparse tables": "|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 200 + "\n",
    "references": "[a]: b\n",
    "open reference": "[a\n",
    "attributions": "schrieb " * 40 + "-\n",
    "commands": "/approve\n",
    "qualifiers": "/approve but no not ",
    "mentions": "@a ",
}


def milliseconds(read: Callable[[str], object], text: str, rounds: int = 1) -> float:
    start = time.process_time()
    for _ in range(rounds):
        read(text)
    return (time.process_time() - start) * 1000 / rounds


def main() -> None:
    print(f"{'CPU ms, verdict / mentions':28}")
    for name, text in EVERYDAY.items():
        print(f"{name:18}{milliseconds(read_verdict, text, 500):9.3f} /{milliseconds(read_mentions, text, 500):6.3f}")
    print(f"\n{'characters':18}" + "".join(f"{size:>16,}" for size in SIZES))
    worst = dict.fromkeys(SIZES, 0.0)
    for name, unit in REPEATED.items():
        print(f"{name:18}", end="")
        for size in SIZES:
            text = (unit * (size // len(unit) + 1))[:size] + ENDING
            verdict, mentions = milliseconds(read_verdict, text), milliseconds(read_mentions, text)
            worst[size] = max(worst[size], verdict, mentions)
            print(f"{verdict:9.0f} /{mentions:5.0f}", end="", flush=True)
        print()
    print(f"{'worst':18}" + "".join(f"{worst[size]:16.0f}" for size in SIZES))


if __name__ == "__main__":
    main()
