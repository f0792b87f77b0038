"""Quotes that CommonMark does not know: those of GitLab, Slack, Jira and forums."""

import re
from collections.abc import Container, Iterator, Sequence

_MARKS = re.compile(r"^ {0,3}(?:(?:(?:&(?:amp;)?gt;|&#62;|&#x3[eE];|\uff1e) ?)++|bq\. )", re.MULTILINE)
_MARK = re.compile(r"&(?:amp;)?gt;|&#62;|&#x3[eE];|\uff1e|bq\.")
_ARROWS = re.compile(r"(>{3,}+) ?(?:\[!\w+\].*|(.*))")
_CODE_SPAN = re.compile(r"`[^`]*+`")
_MACRO = re.compile(
    r"\{(quote|noformat|code|panel)(?::[^{}]{0,200})?\}|\[(/?quote)(?:[= ][^\[\]]{0,200})?\](?!\()", re.IGNORECASE
)


def with_plain_marks(text: str) -> str:
    """Rewrite the marks that quote one line, such as Slack's `&gt;` and Jira's `bq.`, as `>`."""
    return _MARKS.sub(lambda marks: _MARK.sub(">", marks[0]), text)


def fenced_lines(lines: Sequence[str], code: Container[int]) -> set[int]:
    """The numbers of the lines in a quote that has an opening mark. One that is never closed runs to the end."""
    return {*_between_arrows(lines, code), *_between_macros(lines, code)}


def _between_arrows(lines: Sequence[str], code: Container[int]) -> Iterator[int]:
    closer = None
    in_mail_quote = False
    for number, line in enumerate(map(str.strip, lines)):
        arrows = None if number in code else _ARROWS.match(line)
        if closer:
            yield number
            if arrows and line == closer:
                closer = None
            continue
        # The third level of a mail thread looks the same, but it has other quoted lines around it.
        below = lines[number + 1] if number + 1 < len(lines) else ""
        if arrows and not (in_mail_quote and (arrows[2] or below.startswith(">"))):
            if arrows[2]:  # Slack's form has text after the arrows, and no end
                yield from range(number, len(lines))
                return
            closer = arrows[1]
        in_mail_quote = line.startswith(">") and not closer


def _between_macros(lines: Sequence[str], code: Container[int]) -> Iterator[int]:
    jira, forum = "", 0
    for number, line in enumerate(lines):
        quoted = bool(jira or forum)
        for macro in () if number in code else _MACRO.finditer(_CODE_SPAN.sub("`", line.strip())):
            name = (macro[1] or macro[2]).lower()
            if macro[2]:
                forum = max(0, forum + (-1 if name.startswith("/") else 1))
            elif name == jira:
                jira = ""
            elif not jira and (name == "quote" or macro.start() == 0):  # in mid-line, `{code}` is a placeholder
                jira = name
            quoted = quoted or macro.start() == 0
        if quoted:
            yield number
