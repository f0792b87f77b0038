"""Check results: storing them, and telling the issues that are at their commit."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID, uuid5

from django.db.models import QuerySet
from django.db.models.functions import Lower

from reviews import limits
from reviews.actors import SYSTEM
from reviews.core import outbox
from reviews.core.issue_write import IssueWrite
from reviews.forges.effects import Effect, Result
from reviews.forges.events import Checked, CheckReport
from reviews.issues.transaction import writing
from reviews.marks import STATUS_CONTEXT
from reviews.models import Issue, ReviewStatus, Status, Upset
from reviews.models.forges import ForgeThread, IncomingDelivery, WebhookSource
from reviews.models.landing import CheckResult
from reviews.policy.commits import revision_key
from reviews.queries.checks import LATEST_FIRST, is_red, latest_results, not_green, required_names
from reviews.queries.issues import named_in
from reviews.queries.links import awaits_merge, has_landing_stage
from reviews.stages import flags, transitions

SUMMARY_LENGTH = 4_000


def take_delivery(delivery: IncomingDelivery, checked: Checked) -> Effect:
    source, arrived = delivery.source, delivery.created_at
    issue = named_in(source.company_id, checked.issue) if checked.issue else None
    if checked.issue and issue is None:
        return Effect(Result.UNLINKED, f"The company has no issue {checked.issue}.")
    rows = [_row(source, checked, each, min(each.at or arrived, arrived), issue) for each in _foreign(checked.reports)]
    if not rows:
        return Effect(Result.IGNORED, "Baton's own status is not a check.")
    if not _store(rows):
        return Effect(Result.DUPLICATE, "An earlier delivery brought this.", issue.id if issue else None)
    at_commit = settle_all(source.company_id, checked.commit)
    if checked.is_partial:
        for each in filter(has_landing_stage, at_commit):
            outbox.queue_following(each.id, arrived)
    told = issue or next(iter(at_commit), None)
    said = ", ".join(f"{row.name}: {row.state}" for row in rows)[:500]
    ids = [row.id for row in rows]
    if told and latest_results(told, checked.commit, by_authors=True).filter(id__in=ids).exists():
        return Effect(
            Result.NOT_A_DECIDER, f"{said}. An author's result does not count. Give CI its own account.", told.id
        )
    return Effect(Result.NOTED, f"{said}, for {checked.commit}.", told.id if told else None)


def take_reading(thread: ForgeThread, checked: Checked, asked_at: datetime) -> None:
    """Store what the forge lists and no webhook has brought. The caller settles the issue."""
    assert thread.source
    known = CheckResult.objects.filter(
        company_id=thread.company_id, revision=revision_key(checked.commit), repository_id=checked.repository_id
    ).order_by(*LATEST_FIRST)
    rows, latest = [], {(each.name, each.sender_id): each for each in _foreign(checked.reports)}
    for report in latest.values():
        same = known.filter(name=report.name)
        last = (same.filter(sender=report.sender_id) if report.sender_id else same).first()
        at = min(report.at or asked_at.replace(microsecond=0), asked_at)
        if last is None:
            rows.append(_row(thread.source, checked, report, at))
        elif (
            last.state != report.state and last.created_at < asked_at and at >= last.reported_at.replace(microsecond=0)
        ):
            # Within a second, only the forge knows which came last.
            row = _row(thread.source, checked, report, max(at, last.reported_at + timedelta(microseconds=1)))
            row.id = uuid5(row.id, str(last.id))
            rows.append(row)
    _store(rows)


def _foreign(reports: Sequence[CheckReport]) -> list[CheckReport]:
    return [each for each in reports if each.name.casefold() != STATUS_CONTEXT]


def _row(
    source: WebhookSource, checked: Checked, report: CheckReport, at: datetime, issue: Issue | None = None
) -> CheckResult:
    revision, scope = revision_key(checked.commit), (issue and issue.id, checked.repository_id)
    is_link = report.url.startswith(("https://", "http://")) and len(report.url) <= limits.URL_LENGTH
    # An id names one result to a standard source, whose retries may carry a new time. A forge may use it again.
    identity = (scope, revision, report.name, report.id, report.state, None if issue else report.at)
    return CheckResult(
        id=uuid5(source.company_id, repr(identity)),
        company_id=source.company_id,
        source=source,
        provider=source.provider,
        repository=checked.repository,
        repository_id=checked.repository_id,
        issue=issue,
        revision=revision,
        name=report.name[: limits.CHECK_NAME_LENGTH],
        state=report.state,
        url=report.url if is_link else "",
        summary=report.summary[-SUMMARY_LENGTH:],
        sender=report.sender_id,
        reported_at=at,
    )


def _store(rows: Sequence[CheckResult]) -> bool:
    """True if any is new."""
    stored = set(CheckResult.objects.filter(id__in=[row.id for row in rows]).values_list("id", flat=True))
    new = sorted((row for row in rows if row.id not in stored), key=lambda row: row.id)
    if new:
        CheckResult.objects.bulk_create(new, ignore_conflicts=True)
        # Again after the commit, for an issue that is being submitted at this moment and cannot see them yet.
        outbox.queue_settling(new[0].company_id, new[0].revision)
    return bool(new)


def issues_at(company_id: UUID, revision: str) -> QuerySet[Issue]:
    issues = Issue.objects.filter(company_id=company_id).exclude(revision="").alias(key=Lower("revision"))
    return issues.filter(key=revision.lower()).order_by("id")


def settle_all(company_id: UUID, revision: str) -> list[Issue]:
    issues = list(issues_at(company_id, revision))
    for issue in issues:
        settle(issue)
    if ForgeThread.objects.filter(company_id=company_id, head=revision, issue__isnull=False).exists():
        outbox.queue_commit_status(company_id, revision)
    return issues


def settle(seen: Issue) -> None:
    """Bring an issue up to date with what is stored of its checks and its pull requests."""
    # Not judged by `seen` alone: a submission may be waiting to commit.
    with writing(SYSTEM, seen, despite_tree_hold=True) as write:
        if has_landing_stage(write.issue):
            transitions.reconsider(write)
            _flag_if_red(write)


def _flag_if_red(write: IssueWrite) -> None:
    issue = write.issue
    if issue.status != Status.DONE or issue.review_status != ReviewStatus.COMPLETED or not awaits_merge(issue.id):
        return
    unmet = not_green(issue, issue.revision, required_names(issue))
    if not unmet and issue.flag_reason == Upset.CHECK_FAILED:
        flags.clear(write)
    elif is_red(unmet) and not issue.flag_reason:
        # Once for each result, so that a flag which was dismissed stays away.
        newest = max(each.created_at for each in unmet.values() if each)
        flagged = issue.events.filter(action="issue.flagged", details__cause=Upset.CHECK_FAILED, created_at__gt=newest)
        if not flagged.exists():
            flags.flag(write, Upset.CHECK_FAILED)
