"""Which revisions are commit ids, and when two may name one commit."""

import re

SHORTEST_ABBREVIATION = 7

_COMMIT_ID = re.compile(rf"[0-9a-fA-F]{{{SHORTEST_ABBREVIATION},64}}")
_WHOLE_LENGTHS = (40, 64)


def is_commit_id(revision: str) -> bool:
    """Whole or abbreviated. A revision may also be any other label."""
    return bool(_COMMIT_ID.fullmatch(revision))


def is_abbreviation(revision: str) -> bool:
    return is_commit_id(revision) and len(revision) not in _WHOLE_LENGTHS


def same_commit(revision: str, commit: str) -> bool:
    """Whether the revision could name the commit. To learn whether an issue's does, use `is_revision`."""
    revision, commit = revision.lower(), commit.lower()
    return revision == commit or (is_abbreviation(revision) and commit.startswith(revision))


def revision_key(revision: str) -> str:
    """A commit id is the same in either case. Any other revision is taken as it is."""
    return revision.lower() if is_commit_id(revision) else revision
