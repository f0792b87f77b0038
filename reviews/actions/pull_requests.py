"""Opening an issue's pull request, and finding one whose webhooks were lost."""

import random
import re
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from reviews import db
from reviews.actions.links import require_part_in_issue
from reviews.actors import SYSTEM, Actor
from reviews.core import outbox
from reviews.forges import endings, pushes, targets, threads
from reviews.forges.events import Push
from reviews.issues.transaction import require_open, writing
from reviews.models import CLOSED, Issue, Status, Upset
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.models.landing import CheckResult, PullRequestOrder
from reviews.queries.links import landing_stages, open_pull_requests
from reviews.refusals import Code, Refusal, invalid
from reviews.stages import flags, transitions

REPOSITORIES_IN_A_ROUND = 3

State = PullRequestOrder.State
_REPOSITORY = re.compile(r"[\w.-]+(/[\w.-]+)+|[0-9]+", re.ASCII)
_BRANCH = re.compile(r"[^\x00-\x20\x7f~^:?*\[\\]+")


def order_pull_request(
    actor: Actor, seen: Issue, *, repository: str, branch: str, base: str = "", source: str = ""
) -> PullRequestOrder:
    """`source` is a name or an id. Without a `base`, the target is the repository's default branch."""
    if not _REPOSITORY.fullmatch(repository) or {".", ".."} & set(repository.split("/")):
        raise invalid("repository", "Name the repository as its forge does, such as acme/shop.")
    for field, name in ("branch", branch), ("base", base or branch):
        if not _BRANCH.fullmatch(name):
            raise invalid(field, "That is not the name of a branch in the repository itself.")
    with writing(actor, seen) as write:
        issue = write.issue
        require_part_in_issue(write)
        require_open(issue)
        terms = {"source": _source(issue.company_id, source), "repository": repository, "branch": branch, "base": base}
        if waiting := issue.orders.filter(state=State.WAITING, **terms).first():
            return waiting
        if issue.orders.count() >= threads.MAX_LINKS:
            raise invalid("branch", f"An issue asks for at most {threads.MAX_LINKS} pull requests. Open it by hand.")
        order = issue.orders.create(created_at=write.now, **terms)
        write.record("issue.pull_request_asked_for", repository=repository, branch=branch, base=base or None)
        outbox.queue_opening(order.id)
    return order


def sources_that_open(company_id: UUID) -> list[WebhookSource]:
    return [each for each in WebhookSource.objects.filter(company_id=company_id).order_by("name") if each.can_answer]


def _source(company_id: UUID, wanted: str) -> WebhookSource:
    sources = sources_that_open(company_id)
    fitting = [each for each in sources if wanted in ("", each.name, str(each.id))]
    if not sources:
        message = "No webhook source has a forge token. An admin must give one its token first."
        raise Refusal(Code.INVALID_REQUEST, message, field="webhookSource", sources=[])
    if len(fitting) != 1:
        raise invalid("webhookSource", f"Name one of the sources that have a token: {', '.join(map(str, sources))}.")
    return fitting[0]


@transaction.atomic
def take_opened(order: PullRequestOrder, opened: Push) -> None:
    assert order.source
    thread = _observe(order.source, opened)
    if thread.issue_id != order.issue_id:
        if thread.issue and thread.issue.status not in CLOSED:
            take_failure(order, f"{thread.url} is open for that branch, and is linked to {thread.issue.identifier}.")
            return
        thread.trusted = True
        with writing(SYSTEM, order.issue, despite_tree_hold=True) as write:
            threads.attach(write, thread, write.now)
        _take_head(thread, opened)
    PullRequestOrder.objects.filter(id=order.id).update(state=State.OPENED, url=thread.url, error="")


@transaction.atomic
def take_failure(order: PullRequestOrder, error: str) -> None:
    with writing(SYSTEM, order.issue, despite_tree_hold=True) as write:
        if PullRequestOrder.objects.filter(id=order.id, state=State.WAITING).update(state=State.FAILED, error=error):
            write.record("issue.pull_request_failed", repository=order.repository, branch=order.branch, error=error)
            if write.issue.status not in CLOSED:
                flags.flag(write, Upset.NOT_OPENED)
                transitions.reconsider(write)


def _without_pull_request(company_id: UUID) -> QuerySet[Issue]:
    lands = Exists(landing_stages().filter(issue=OuterRef("pk")))
    has_one = Exists(open_pull_requests().filter(issue=OuterRef("pk")))
    return Issue.objects.filter(lands, ~has_one, company_id=company_id, status=Status.IN_REVIEW)


def repositories_to_search(source: WebhookSource) -> list[str]:
    """Some of those that the source has spoken of, while an issue that is to land has no pull request."""
    if not (source.can_answer and _without_pull_request(source.company_id).exists()):
        return []
    known = source.threads.values_list("repository").union(
        CheckResult.objects.filter(source=source).values_list("repository")
    )
    names = [name for (name,) in known if name]
    return random.sample(names, min(len(names), REPOSITORIES_IN_A_ROUND))


def take_listed(source: WebhookSource, listed: Sequence[Push]) -> None:
    """Link those that name such an issue, as their webhook would have."""
    waiting = set(_without_pull_request(source.company_id).values_list("identifier", flat=True))
    for each in listed:
        if waiting & threads.identifiers_in(source.company.issue_prefix, each.about.title, each.about.branch):
            with transaction.atomic():
                thread = _observe(source, each)
                is_mapped = source.identities.filter(external_id=each.sender.id).exists()
                if threads.link_by_name(thread, each.about, db.now(), sender_is_mapped=is_mapped):
                    thread.trusted = True
                    threads.note_pusher(thread, each.sender.id, is_opening=True)
                    _take_head(thread, each)


def _observe(source: WebhookSource, pull: Push) -> ForgeThread:
    thread = threads.observe(source, pull.about, pull.at)
    targets.take_state(thread, pull.about.state, pull.about.target, pull.at)
    return thread


def _take_head(thread: ForgeThread, pull: Push) -> None:
    thread.applied_head = ""
    thread.save()
    if thread.pushed_at:
        pushes.tell_issue(thread)
    elif pull.about.head:
        pushes.take_lost_push(thread, pull.about.head, pull.at)
    endings.take_ending(thread)
    outbox.queue_status(thread.id)
