"""The change and the findings, on an issue's page and on a page of their own."""

from typing import Any

from django.http import QueryDict

from reviews.actors import Actor
from reviews.models import Issue
from reviews.policy.commits import revision_key
from reviews.queries import changes
from reviews.refusals import Code, Refusal, not_found
from tracker.admin.changes.view import ChangeView
from tracker.admin.listing import whole_number
from tracker.admin.markdown import Renderer
from tracker.admin.paging import Paged, paged

# At a time, the open ones first.
FINDINGS = 200


def context(actor: Actor, issue: Issue, query: QueryDict, render: Renderer) -> dict[str, Any]:
    change = changes.change_of(issue, issue.revision) if issue.revision else None
    listed = _findings(issue, render, query)
    findings = listed.rows
    decided = actor.principal and changes.last_decided(issue, actor.principal)
    can_compare = decided and revision_key(decided) != revision_key(issue.revision)
    earlier = changes.change_of(issue, decided) if decided and can_compare and "since" in query else None
    return {
        "view": change and ChangeView(issue, change, earlier, findings),
        "last_decided": can_compare and decided,
        "cannot_compare": can_compare and "since" in query and earlier is None,
        "other_changes": change and changes.under_review(issue).exclude(id=change.id).only("revision"),
        "open_findings": [each for each in findings if not each.resolved_at],
        "resolved_findings": [each for each in findings if each.resolved_at],
        "findings": listed,
        "open_count": issue.has_findings and issue.findings.filter(resolved_at=None).count(),
        "revisions": changes.reported_revisions(issue),
    }


def part(issue: Issue, query: QueryDict) -> dict[str, Any]:
    """Some lines of one file, or else some of the files."""
    change = changes.change_of(issue, query.get("revision") or issue.revision)
    earlier = changes.change_of(issue, str(query["since"])) if query.get("since") else None
    if change is None or (query.get("since") and earlier is None):
        raise not_found("change")
    start, index = whole_number(query.get("start", "")) or 0, whole_number(query.get("file", ""))
    view = ChangeView(issue, change, earlier, _findings(issue, Renderer(), query).rows, first_file=start)
    if query.get("as_of", view.as_of) != view.as_of:
        raise Refusal(Code.STALE_REVISION, "The change has been reported again. Open the issue again to read it.")
    if index is not None and index >= len(view.files):
        raise not_found("file")
    only = index is not None and [view.lines_of(index, start)]
    return {"issue": issue, "view": view, "only": only, "revisions": not only and changes.reported_revisions(issue)}


def _findings(issue: Issue, render: Renderer, query: QueryDict) -> Paged:
    """Each, and each of its replies, has its body as `html`."""
    rows = issue.findings.select_related("author_agent", "author_user").order_by("-resolved_at", "created_at")
    rows = rows.prefetch_related("replies__author_agent", "replies__author_user")
    findings = paged(rows if issue.has_findings else [], FINDINGS, "findings", query)
    for finding in findings.rows:
        for each in (finding, *finding.replies.all()):
            vars(each)["html"] = render(vars(each)["body"])
    return findings
