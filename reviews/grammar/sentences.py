"""A verdict's line in its paragraph: where its sentence ends, however it was wrapped, and what stands around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from reviews.grammar.markup import Block, Piece, Place, read_blocks
from reviews.grammar.vocabulary import INVISIBLE

NOT_OWN_WORDS = "\ufffc"  # stands before text that cannot be a verdict but can still negate one
_REMARK_CHARACTERS = 5_000  # how much is read of the remarks below a sentence
_LEAD_CHARACTERS = 200  # and of the line above it
_SHORT = 40  # a shorter line was more likely ended by its writer than wrapped

_ENDED = re.compile(r"(?:(?<!\.)(?<!e\.g)(?<!i\.e)(?<!etc)(?<!vs)\.|[!?。\uff01\uff1f])[\"')]?$")
_BARE = re.compile(r"\W*+(?:baton )?[\w-]++\W*+$|review ?:\W*+(?:approved|changes.requested)\W*+$", re.IGNORECASE)
_UNFINISHED = re.compile(
    r"(?:[,(\u2013\u2014\u2026]| -|\.\.\.| (?:a|an|the|and|or|but|of|to|for|with|from|by|that|because|think|I))$"
)
_CAPITALISED = re.compile(r"[A-Z][a-z' ]|@")
_GOES_ON = re.compile(r"(?:but|except|though|although|however|only)\b|\.\.\.|\u2026")
# With a capital these start a sentence, even where the line above has no full stop. So does a `key: value` line.
_NEW_SENTENCE = re.compile(
    r"(?:The|This|That|These|There|It|We|You|If|When|Once|After|Also|Thanks|No|One|Let|Feel|Nice|Good|Great|Looks|Ran"
    r"|[A-Z][a-z]{3,}ed)\b|\w+: |--"
)


@dataclass(frozen=True)
class Line:
    block: Block
    above: str
    text: str
    below: str
    rest: Sequence[str]  # the lines below, up to the next one that was asked for
    sentence: str  # `text`, with the lines over which its sentence was wrapped
    remarks: Sequence[str]  # the lines of `rest` after those

    @property
    def size(self) -> int:
        return len(self.above) + len(self.sentence) + sum(map(len, self.remarks))


def lines_that_start(text: str, form: re.Pattern[str]) -> Iterator[Line]:
    """Each of the writer's own top-level lines that starts with `form`. May raise TooComplexError."""
    blocks = list(read_blocks(text, form))
    for block, next_block in zip_longest(blocks, blocks[1:]):
        lines = [own_words(line) for line in block.lines]
        starts = [number for number, line in enumerate(lines) if form.match(line)]
        if starts and next_block and next_block.below_heading:  # a wrapped heading goes on as a paragraph
            lines += takewhile(lambda line: not form.match(line), map(own_words, next_block.lines))
        for number, end in pairwise([*starts, len(lines)]):
            rest = lines[number + 1 : end]
            wrapped = _wrapped_lines(lines[number], rest, block.hash_heading)
            yield Line(
                block,
                above=lines[number - 1][-_LEAD_CHARACTERS:] if number else "",
                text=lines[number],
                below=lines[number + 1] if number + 1 < len(lines) else "",
                rest=_first_characters(rest),
                sentence=" ".join([lines[number], *rest[:wrapped]]),
                remarks=_first_characters(rest[wrapped:]),
            )


def own_words(line: list[Piece], up_to: Place = Place.TOP) -> str:
    """A line as plain text. Struck text is dropped, and whatever stands deeper than `up_to` is marked."""
    text = "".join(
        "~" if piece.place is Place.STRUCK else piece.text if piece.place <= up_to else NOT_OWN_WORDS + piece.text
        for piece in line
    )
    return " ".join(text.split()).strip(f" {INVISIBLE}").replace("\u2019", "'")


def _wrapped_lines(first: str, rest: Sequence[str], heading: bool) -> int:
    for count, (line, below) in enumerate(pairwise([first, *rest])):
        if _UNFINISHED.search(line[-8:]) or _GOES_ON.match(below):
            continue
        if _ENDED.search(line[-8:]) or _NEW_SENTENCE.match(below):
            return count
        if not count and (_BARE.match(first) or ((heading or len(first) < _SHORT) and _CAPITALISED.match(below))):
            return 0
    return len(rest)


def _first_characters(lines: Sequence[str]) -> list[str]:
    return "\n".join(filter(None, lines))[:_REMARK_CHARACTERS].splitlines()
