"""Paths in a repository, and the gitignore patterns that select them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from posixpath import normpath

from pathspec import GitIgnoreSpec

from reviews import limits
from reviews.refusals import Code, Refusal, invalid

# Matching takes time that grows with a path's length to the power of these.
MAX_WILDCARDS = 3

_QUOTED = re.compile(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"')


def unquoted(path: str) -> str:
    """Git writes a path with unusual letters in quotes, with C's escapes."""
    if not _QUOTED.fullmatch(path):
        return path
    raw = path[1:-1].encode().decode("unicode_escape").encode("latin-1")
    return raw.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


def cleaned(path: str, field: str) -> str:
    """From the repository's root."""
    plain = normpath(unquoted(path.strip("\ufeff\r\n"))).lstrip("/")
    if plain in ("", ".", "..") or plain.startswith("../"):
        raise invalid(field, f"{path[:100]!r} is not a path inside the repository. Give it from the root.")
    return plain


def check_pattern(pattern: str) -> None:
    problem = ""
    if len(re.findall(r"\*+", pattern)) > MAX_WILDCARDS or len(pattern) > limits.PATTERN_LENGTH:
        problem = f"has more than {MAX_WILDCARDS} wildcards or {limits.PATTERN_LENGTH} characters"
    elif pattern.startswith(("./", "../")) or re.search(r"\\[\w*]|\{.*,.*\}", pattern):
        problem = "would not match what it seems to. Write it from the root, with / and without braces"
    else:
        try:
            if all(each.include is None for each in _spec([pattern]).patterns):
                problem = "matches nothing"
        except (ValueError, re.error):
            problem = "is not a gitignore pattern"
    if problem:
        raise Refusal(Code.INVALID_POLICY, f"The pattern {pattern[:100]!r} {problem}.", pattern=pattern[:100])


def first_match(patterns: Sequence[str], paths: Iterable[str]) -> str | None:
    """A backslash is a letter to git. But a path may have come from Windows, and a rule in doubt applies."""
    spec = _spec(patterns)
    for path in paths if patterns else ():
        composed = unicodedata.normalize("NFC", path)
        if any(map(spec.match_file, {composed, composed.replace("\\", "/")})):
            return path
    return None


def _spec(patterns: Sequence[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(unicodedata.normalize("NFC", pattern) for pattern in patterns)
