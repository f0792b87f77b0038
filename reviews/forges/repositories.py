"""A repository is known by its id. Its pull requests follow it to a new name, and stay if another takes the old one."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from reviews import db
from reviews.actors import SYSTEM
from reviews.forges.events import Thread
from reviews.forges.urls import readdressed, split_key
from reviews.issues.transaction import writing
from reviews.models.forges import ForgeThread


def in_one_repository(first: ForgeThread, second: ForgeThread) -> bool:
    one, other = split_key(first.key), split_key(second.key)
    if first.repository_id and second.repository_id:
        return (one.origin, first.repository_id) == (other.origin, second.repository_id)
    return one.name == other.name


def lock_by_id(company_id: UUID, described: Thread, at: datetime | None) -> ForgeThread | None:
    """The row of a thread that was described at `at`, once the rows of its repository have the right name."""
    if not described.repository_id:
        return None
    key = described.address.key
    rows = _of_repository(company_id, described).filter(key__endswith=split_key(key).number)
    known = list(rows)
    if len(known) != 1 or not (known[0].key == key or _is_from_before_rename(known[0], key, at)):
        _give_name(company_id, described)
    return rows.select_for_update(no_key=True).first()


def _is_from_before_rename(thread: ForgeThread, key: str, at: datetime | None) -> bool:
    return key in thread.former_keys and not (at and thread.renamed_at and at > thread.renamed_at)


def _of_repository(company_id: UUID, described: Thread) -> QuerySet[ForgeThread]:
    origin = split_key(described.address.key).origin
    threads = ForgeThread.objects.filter(company_id=company_id, key__startswith=f"{origin}/")
    return threads.filter(repository_id=described.repository_id)


def _give_name(company_id: UUID, described: Thread) -> None:
    name = split_key(described.address.key).name
    has_name = Q(key__startswith=f"{name}#") | Q(key__startswith=f"{name}!")
    named = ForgeThread.objects.filter(has_name, company_id=company_id)
    others = named.exclude(repository_id=described.repository_id)
    renamed = _of_repository(company_id, described).exclude(has_name)
    if not (others | renamed).exists():
        return
    db.lock_names(f"repositories:{company_id}")
    for thread in others.select_for_update().order_by("id"):
        if thread.repository_id:
            _take_name_from(thread)
        else:
            thread.repository_id = described.repository_id  # linked by hand, or stored before ids were
        thread.save()
    for thread in renamed.select_for_update().order_by("id"):
        key = name + split_key(thread.key).number
        if twin := named.select_for_update().filter(key=key).first():
            thread = _merge(thread, twin)
        thread.url, thread.repository = readdressed(thread.url, described.address), described.repository
        _set_key(thread, key)
        thread.save()


def _take_name_from(thread: ForgeThread) -> None:
    """Its own repository's new name is not known yet. No URL has this key."""
    parts = split_key(thread.key)
    _set_key(thread, f"{parts.origin}/:{thread.repository_id}{parts.number}")
    if thread.repository != thread.repository_id:
        thread.repository = ""


def _set_key(thread: ForgeThread, key: str) -> None:
    thread.former_keys = sorted({*thread.former_keys, thread.key} - {key})
    thread.key, thread.renamed_at = key, db.now()


def _merge(old: ForgeThread, new: ForgeThread) -> ForgeThread:
    """One pull request has a row under each name. A link that was made under the new one wins."""
    kept, dropped = (new, old) if new.issue_id not in (None, old.issue_id) else (old, new)
    if not kept.head or (dropped.pushed_at and (not kept.pushed_at or dropped.pushed_at > kept.pushed_at)):
        kept.head, kept.pushed_at, kept.moves, kept.moved_at = dropped.head, dropped.pushed_at, dropped.moves, db.now()
    kept.former_keys = [*kept.former_keys, *dropped.former_keys, dropped.key]
    kept.source_id = kept.source_id or dropped.source_id
    if dropped.issue:
        with writing(SYSTEM, dropped.issue, despite_tree_hold=True) as write:
            write.record("issue.unlinked", linkId=dropped.id, url=dropped.url)
    dropped.delete()
    return kept
