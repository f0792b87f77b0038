"""The first step of an import: the issues themselves, without their comments and links."""

from collections.abc import Sequence
from typing import cast

from django.db.models import Q

from reviews.db import sql
from reviews.imports import creating, merging, sameness
from reviews.imports.batch import ROW, Batch, own_id, text_weight
from reviews.imports.entries import IssueEntry, Result
from reviews.models import CLOSED, Blocker, Issue, Origin, Wake
from reviews.policy.policies import Policy
from reviews.refusals import Refusal

_COLUMNS = [field.attname for field in Issue._meta.concrete_fields]


def take(batch: Batch, entries: Sequence[IssueEntry], status: str) -> list[Result]:
    results = [Result() for _ in entries]
    origins = batch.origins(entry["key"] for entry in entries)
    here = batch.own_among(id for entry in entries for id in (entry.get("id"), own_id(entry["key"])))
    policy = Policy.from_json(batch.company.default_policy)
    new: list[tuple[IssueEntry, Result]] = []
    known: list[tuple[IssueEntry, Origin, Result]] = []
    weights = []
    for given, result in zip(entries, results, strict=True):
        entry, origin, weight = given.copy(), origins.get(given["key"]), 0
        if {entry.get("id"), own_id(entry["key"])} & here or (origin and not origin.brought):
            pass  # this company's own export, or an issue that a forge has brought
        elif not origin and entry.get("state") in CLOSED and not batch.by_admin:
            result.outcome, result.problems = "skipped", ["It is closed, and only an admin imports closed issues."]
        else:
            if "labels" in entry:
                entry["labels"] = merging.usable_labels(batch, entry["labels"], result.problems)
            if origin:
                once = entry.get("at_creation", ())
                entry = cast(IssueEntry, {name: value for name, value in entry.items() if name not in once})
                known.append((entry, origin, result))
                weight = vars(origin)["weight"] if _has_news(entry, origin) else 0
            else:
                new.append((entry, result))
                weight = ROW * creating.rows_for_each(policy)
        weights.append(weight and weight + text_weight(entry.get("description", "")))
    count = batch.portion(weights)
    taken = {entry["key"] for entry in entries[:count]}
    others_agree = sameness.mostly_agree((entry, origin) for entry, origin, _ in known)
    _update(batch, [each for each in known if each[0]["key"] in taken], others_agree)
    _create(batch, [each for each in new if each[0]["key"] in taken], status, policy)
    return results[:count]


def _has_news(entry: IssueEntry, origin: Origin) -> bool:
    is_newer = "updated_at" in entry and entry["updated_at"].timestamp() > origin.brought.get("updated_at", 0)
    return is_newer or bool(merging.news(entry, origin.brought))


def _remember_time(entry: IssueEntry, origin: Origin) -> None:
    if "updated_at" in entry:
        origin.brought["updated_at"] = entry["updated_at"].timestamp()


def _next_steps(entry: IssueEntry, origin: Origin) -> list[str]:
    had_links = any(origin.brought.get(name) for name in ("parent", "blockers", "to_release"))
    return ["comments", "links"] if had_links or entry.get("has_links") else ["comments"]


def _create(batch: Batch, new: Sequence[tuple[IssueEntry, Result]], status: str, policy: Policy) -> None:
    origins = []
    for entry, result in new:
        origins.append(origin := creating.draft(batch, entry, status, result.problems))
        _remember_time(entry, origin)
        result.outcome, result.next = "created", _next_steps(entry, origin)
    if not batch.dry_run:
        creating.store(batch, origins, policy)


def _update(batch: Batch, known: Sequence[tuple[IssueEntry, Origin, Result]], others_agree: bool) -> None:
    issues = batch.hold([origin.issue_id for entry, origin, _ in known if _has_news(entry, origin)], texts=True)
    changes: dict[Issue, list[str]] = {}
    seen, updated = [], []
    for entry, origin, result in known:
        result.next = _next_steps(entry, origin)
        issue = issues.get(origin.issue_id)
        if issue and sameness.is_another(entry, origin, issue, others_agree):
            result.outcome, result.next, result.problems = "skipped", [], [_another(issue)]
        elif sameness.is_older(entry, origin):
            result.next = ["comments"]
            if issue:
                result.problems.append(f"A newer version of {issue.identifier} has been imported, and was kept.")
        elif issue:
            before = {column: getattr(issue, column) for column in _COLUMNS}
            _merge(batch, entry, origin, issue, result)
            seen.append(origin)
            if columns := [column for column in _COLUMNS if getattr(issue, column) != before[column]]:
                changes[issue] = columns
            if set(columns) - {"updated_at"}:
                issue.updated_at, result.outcome = batch.now, "updated"
                updated.append(origin)
    if not batch.dry_run:
        _store(batch, changes)
        batch.trace("changes", updated)
        sql.update_all(seen, ["brought", "event_ids"])


def _another(issue: Issue) -> str:
    return (
        f"Its id was imported before, as {issue.identifier}, which seems to be another issue. If it is, give this "
        f"file a --project of its own. If it is not, give {issue.identifier} this title, and import again."
    )


def _merge(batch: Batch, entry: IssueEntry, origin: Origin, issue: Issue, result: Result) -> None:
    _remember_time(entry, origin)
    try:
        batch.require_editable(issue)
    except Refusal as refusal:
        if changed := merging.news(entry, origin.brought):
            result.problems.append(f"The change of its {', '.join(changed)} was left out. {refusal.message}")
        return
    result.problems += merging.merge(batch, entry, issue, origin.brought)
    if "updated_at" in entry:
        issue.updated_at = max(issue.updated_at, batch.past(entry["updated_at"]))


def _store(batch: Batch, changes: dict[Issue, list[str]]) -> None:
    if not changes:
        return
    sql.update_all(list(changes), sorted({"updated_at"}.union(*changes.values())))
    moved = [issue for issue, columns in changes.items() if "status" in columns]
    handed_on = [issue for issue, columns in changes.items() if {"assignee_agent_id", "assignee_user_id"} & {*columns}]
    if moved or handed_on:
        Wake.objects.filter(issue__in=[*moved, *handed_on]).exclude(reason__in=Wake.ADDRESSED).delete()
        waiting = [*Blocker.objects.filter(blocked_by__in=moved).values_list("issue_id", flat=True)]
        others = Q(id__in=[*waiting, *(issue.parent_id for issue in moved)])
        batch.reassess([issue.id for issue in [*moved, *handed_on]], others)
