"""One key for a pull request or forge issue, however its URL was pasted."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from reviews import limits

MAX_KEY_LENGTH = 500

# GitHub and Gitea number issues and pull requests together and redirect between them. GitLab numbers them apart.
_SIGILS = {"pull": "#", "pulls": "#", "issues": "#", "work_items": "#", "merge_requests": "!"}
_ENDING = rf"/(?P<kind>{'|'.join(_SIGILS)})/(?P<number>[0-9]{{1,15}})(?:\.diff|\.patch)?(?:/|$)"
# In this order, so that a group or repository named `issues` or `pull` is not taken for the ending.
_PATHS = [
    re.compile(rf"(?P<repository>{repository}){separator}{_ENDING}", re.IGNORECASE | re.ASCII)
    for repository, separator in (("(?:/[^/]+)+?", "/-"), ("(?:/[^/]+){2,}?", ""), ("/[^/]+", ""))
]
_HOST = re.compile(r"[\w.:-]+")
_EXPECTED = "Give the URL of a pull request, merge request or forge issue, such as https://github.com/acme/app/pull/12."


@dataclass(frozen=True)
class ThreadUrl:
    key: str  # equal for every spelling of one thread's URL
    url: str  # its front page, always http or https
    number: int
    is_pull_request: bool


class KeyParts(NamedTuple):
    origin: str
    name: str  # the origin and the repository's path
    number: str  # with its sigil


def split_key(key: str) -> KeyParts:
    name = key.rstrip("0123456789")[:-1]
    return KeyParts(key.partition("/")[0], name, key.removeprefix(name))


def readdressed(url: str, sibling: ThreadUrl) -> str:
    """A thread's front page, moved to the repository that `sibling` is in."""
    return "/".join([sibling.url.rsplit("/", 2)[0], *url.rsplit("/", 2)[1:]])


def parse_thread_url(pasted: str) -> ThreadUrl:
    """Raises ValueError, with a sentence for the person who pasted it."""
    if len(pasted) > limits.URL_LENGTH:
        raise ValueError(f"The URL is longer than {limits.URL_LENGTH} characters.")
    text = pasted.strip().strip("<>")
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port, path = parts.hostname or "", parts.port, quote(unquote(parts.path), safe="/+")
    except ValueError:
        raise ValueError(_EXPECTED) from None
    found = next(filter(None, (pattern.match(path) for pattern in _PATHS)), None)
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host) or not found:
        raise ValueError(_EXPECTED)

    origin = (f"[{host}]" if ":" in host else host) + ("" if port in (None, 80, 443) else f":{port}")
    kind, number = found["kind"].lower(), int(found["number"])
    key = f"{origin.removeprefix('www.')}{found['repository'].lower()}{_SIGILS[kind]}{number}"
    if len(key) > MAX_KEY_LENGTH:
        raise ValueError(f"The URL's host and repository are longer than {MAX_KEY_LENGTH} characters.")
    url = f"{parts.scheme}://{origin}{path[: found.start('kind')]}{kind}/{number}"
    return ThreadUrl(key, url, number, is_pull_request=kind not in ("issues", "work_items"))
