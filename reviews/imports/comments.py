"""The second step of an import. Its comments are text and no more: nothing reads them for verdicts or mentions."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from reviews.db import sql
from reviews.imports.batch import ROW, Batch, text_weight
from reviews.imports.entries import CommentEntry, Result
from reviews.imports.merging import digest
from reviews.models import Comment
from reviews.models.origins import COMMENT_MARK, imported_comment_id
from reviews.principals import columns


def _mark(key: str) -> str:
    """An export gives an imported comment's mark as its key, so that it stays the same comment."""
    return key if key.startswith(COMMENT_MARK) else COMMENT_MARK + digest(key)


def take(batch: Batch, entries: Sequence[CommentEntry], assumed: Collection[str]) -> list[Result]:
    entries = entries[: batch.portion([ROW + text_weight(entry["body"]) for entry in entries])]
    origins = {key: each for key, each in batch.origins(entry["issue"] for entry in entries).items() if each.brought}
    batch.hold([])
    ids = [
        imported_comment_id(origins[entry["issue"]].issue_id, _mark(entry["key"]))
        if entry["issue"] in origins
        else None
        for entry in entries
    ]
    present = set(Comment.objects.filter(id__in=set(ids) - {None}).values_list("id", flat=True))
    results, new, discussed = [], [], {}
    for number, (entry, id) in enumerate(zip(entries, ids, strict=True)):
        if id is None:
            missing = Result("skipped", ["A comment was left out, because its issue has not been imported."])
            results.append(Result("created") if entry["issue"] in assumed else missing)
            continue
        results.append(Result("unchanged" if id in present else "created"))
        if id not in present:
            present.add(id)
            origin = discussed[entry["issue"]] = origins[entry["issue"]]
            author, name = batch.people.author(entry.get("author", []))
            dated = entry.get("created_at")
            comment = Comment(
                id=id,
                issue_id=origin.issue_id,
                company_id=batch.company.id,
                body=f"{name} wrote:\n\n{entry['body']}" if name else entry["body"],
                **columns("author", author),
                run_id=batch.actor.run_id,
                client_request_id=_mark(entry["key"]),
                created_at=dated if dated and dated < batch.now else batch.now + timedelta(microseconds=number),
            )
            new.append(comment)
    if new and not batch.dry_run:
        sql.insert(new)
        batch.trace("comments", list(discussed.values()))
        sql.update_all(list(discussed.values()), ["event_ids"])
    return results
