"""Who gave an issue a label on Gitea, whose webhooks list the labels that it has and not the one that changed."""

from collections.abc import Iterable
from datetime import timedelta

from reviews.forges.events import IssueChange, Labelling
from reviews.models.forges import ForgeThread
from reviews.policy import labels

SAME_MOMENT = timedelta(seconds=2)  # times come to the second, and the issue is stamped after its history


def was_given(history: Iterable[Labelling], change: IssueChange, key: str) -> bool:
    """By this very change. After an earlier labelling, someone else may have rewritten the text."""
    return any(
        labels.key(each.label) == key and each.sender_id == change.sender.id and abs(each.at - change.at) <= SAME_MOMENT
        for each in history
    )


def sole_addition(thread: ForgeThread, change: IssueChange) -> str | None:
    """Note the labels of a locked thread. Returns the key of the one that is new, if nothing else is different."""
    last, keys = thread.last_labels, sorted(set(map(labels.key, change.labels)))
    seen = {"keys": keys, "at": change.at.timestamp(), "by": change.sender.id}
    if last and seen.items() <= last.items():  # a replay, or the same change through another source
        return str(last["added"]) or None
    if last and (change.is_opening or seen["at"] < last["at"]):
        return None
    # Gitea also lists no labels when its API has replaced them all, so that is believed only of the same sender.
    is_comparable = last and (last["keys"] or last["is_opening"] or last["by"] == change.sender.id)
    differences = set(keys) ^ set(last["keys"]) if last and is_comparable else set()
    added = differences.pop() if len(differences) == 1 and differences <= set(keys) else ""
    thread.last_labels = seen | {"added": added, "is_opening": change.is_opening}
    thread.save(update_fields=["last_labels"])
    return added or None
