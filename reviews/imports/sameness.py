"""Whether a row is the issue that its key named last time. Every repository and spreadsheet has an issue 1."""

import re
from collections.abc import Iterable

from reviews.imports import merging
from reviews.imports.entries import IssueEntry
from reviews.models import Issue, Origin
from reviews.models.origins import OWN_KEY

# One issue's date may move this far when its file is read in another time zone.
TIME_ZONES_APART_SECONDS = 26 * 3600


def mostly_agree(known: Iterable[tuple[IssueEntry, Origin]]) -> bool:
    """Whether enough rows have kept their titles for this to be the file that came before."""
    kept = [entry["title"] == origin.brought["title"] for entry, origin in known]
    return 2 * sum(kept) >= len(kept)


def is_another(entry: IssueEntry, origin: Origin, issue: Issue, others_agree: bool) -> bool:
    if origin.key.startswith(("http://", "https://", OWN_KEY)):
        return False
    brought, title = origin.brought, entry["title"]
    changed = merging.news(entry, brought)
    if title == issue.title != brought["title"]:  # which is how a person says that it is the same
        return False
    if "created_at" in entry and "created_at" in brought:
        apart = abs(entry["created_at"].timestamp() - brought["created_at"])
        if apart > TIME_ZONES_APART_SECONDS:
            return "title" in changed or "description" in changed
        if not apart and brought["created_at"] % 60:  # which no two issues share by chance
            return False
    has_same_text = entry.get("description") and "description" not in changed
    if not entry.get("is_vague") or "title" not in changed or has_same_text or others_agree:
        return False
    return not _is_extended(brought["title"], title)


def _is_extended(old: str, new: str) -> bool:
    """Or shortened. Sharing most words is not enough: "Fix login bug" is not "Fix export bug"."""
    before, after = (set(re.findall(r"\w+", title.casefold())) for title in (old, new))
    return bool(before & after) and (before <= after or after <= before)


def is_older(entry: IssueEntry, origin: Origin) -> bool:
    return "updated_at" in entry and entry["updated_at"].timestamp() < origin.brought.get("updated_at", float("-inf"))
