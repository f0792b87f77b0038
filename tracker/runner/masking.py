"""Keeping secrets out of a log, also when one arrives in pieces."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

MASK = "***"
SHORTEST_SECRET = 6
LONGEST_TOKEN = 500
# Tokens are also known by their looks, wherever the command found them.
TOKEN_PREFIXES = ("baton_key_", "baton_run_", "whsec_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-")
_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt]))"  # or "task-" would count; in JSON a line may end before it
_LOOKBEHIND = 2
_PREFIX = "|".join(_WORD_START + prefix if prefix == "sk-" else prefix for prefix in TOKEN_PREFIXES)
_TOKEN = rf"(?:{_PREFIX})[A-Za-z0-9_+/=-]{{16,{LONGEST_TOKEN}}}"
_UNFINISHED_TOKEN = re.compile(rf"(?:{_PREFIX})[A-Za-z0-9_+/=-]*\Z")
_SECRET_NAME = re.compile(
    "TOKEN(?!S|IZE)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|KEYS?(_|$)|_PWD$|(^|_)(PAT|PASS|AUTH|AUTHORIZATION|DSN|COOKIE)(_|$)",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@")


def secrets_in(environment: Mapping[str, str]) -> Iterator[str]:
    for name, raw in environment.items():
        value = os.fsencode(raw).decode(errors="replace")  # as the command's output is read
        if _SECRET_NAME.search(name) and not (value.startswith("/") and os.path.lexists(raw)):
            yield from (line.strip() for line in value.splitlines())
        for password in _PASSWORD_IN_URL.findall(value):
            yield from (password, unquote(password))


class Masker:
    """For one stream. It holds back whatever may be the start of a secret, until more comes."""

    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
        spellings = {
            each for secret in long_enough for each in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        longest_first = sorted(spellings, key=len, reverse=True)
        self._starts = [*longest_first, *TOKEN_PREFIXES]
        self._pattern = re.compile("|".join([*map(re.escape, longest_first), _TOKEN]))
        self._held = " " * _LOOKBEHIND  # that much has gone out already, and is kept to tell where a word starts

    def mask(self, text: str, *, final: bool = False) -> str:
        text = self._held + text
        cut = len(text) if final else self._undecided_from(text)
        parts, done = [], _LOOKBEHIND
        # Looking for plain strings is many times faster than the pattern, and most output has none of them.
        for found in self._pattern.finditer(text, _LOOKBEHIND) if any(start in text for start in self._starts) else ():
            if found.end() > cut:
                cut = min(cut, found.start())
                break
            parts += [text[done : found.start()], MASK]
            done = found.end()
        self._held = text[cut - _LOOKBEHIND :]
        return "".join([*parts, text[done:cut]])

    def _undecided_from(self, text: str) -> int:
        token = _UNFINISHED_TOKEN.search(text, max(len(text) - LONGEST_TOKEN, _LOOKBEHIND))
        cut = token.start() if token else len(text)
        for start in self._starts:
            at = text.find(start[0], max(len(text) - len(start) + 1, _LOOKBEHIND), cut)
            while at >= 0 and not start.startswith(text[at:]):
                at = text.find(start[0], at + 1, cut)
            cut = cut if at < 0 else at
        return cut
