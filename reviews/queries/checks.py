"""Which check results count for an issue."""

from collections.abc import Collection

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from reviews.models import Grounds, Issue, Stage
from reviews.models.forges import ForgeIdentity, WebhookSource
from reviews.models.landing import CheckResult
from reviews.models.logins import FormerIdentity
from reviews.policy.commits import revision_key
from reviews.queries.links import pull_requests

State = CheckResult.State

# Forges give times to the second. Within one, a result follows its own `pending`, and doubt is red.
LATEST_FIRST = ("-reported_at", Case(When(state=State.FAILURE, then=0), When(state=State.SUCCESS, then=1), default=2))


def latest_results(issue: Issue, revision: str, *, by_authors: bool = False) -> QuerySet[CheckResult]:
    """The latest of each name. Those `by_authors` do not count."""
    pulls = list(pull_requests().filter(issue_id=issue.id).values_list("repository_id", "pusher_ids"))
    # The same commit in another repository is tested by whatever is set up there.
    repositories = [id for id, _ in pulls if id]
    from_forge = Q(issue=None, repository_id__in=repositories) if repositories else Q(issue=None)
    results = CheckResult.objects.filter(Q(issue_id=issue.id) | from_forge, company_id=issue.company_id)

    authors = [*issue.author_ids, *issue.reviser_ids]
    theirs = Q(Q(owner_agent__in=authors) | Q(owner_user__in=authors), external_id=OuterRef("sender"))
    mapped = ForgeIdentity.objects.filter(
        theirs, source__provider=OuterRef("provider"), source__company=issue.company_id
    )
    former = FormerIdentity.objects.filter(theirs, provider=OuterRef("provider"), company=issue.company_id)
    pushed = Q(sender__in=[id for _, ids in pulls for id in ids]) & ~Q(provider=WebhookSource.Provider.STANDARD)
    by_author = Q(Exists(mapped)) | Q(Exists(former)) | pushed
    results = results.filter(by_author if by_authors else ~by_author, revision=revision_key(revision))
    return results.order_by("name", *LATEST_FIRST).distinct("name")


def not_green(issue: Issue, revision: str, names: Collection[str]) -> dict[str, CheckResult | None]:
    """Each with its latest result, if it has one."""
    found = {each.name: each for each in latest_results(issue, revision).filter(name__in=names)} if names else {}
    return {name: found.get(name) for name in names if name not in found or found[name].state != State.SUCCESS}


def required_names(issue: Issue) -> list[str]:
    """Those of the submission's check stages, unless an admin has overridden the stage."""
    overrides = issue.decisions.filter(id__in=issue.standing_vote_ids, grounds=Grounds.OVERRIDE).values("stage_id")
    stages = Stage.objects.filter(id__in=issue.frozen_stage_ids).exclude(id__in=overrides)
    return [name for names in stages.values_list("checks", flat=True) for name in names]


def is_red(results: dict[str, CheckResult | None]) -> bool:
    return any(each and each.state == State.FAILURE for each in results.values())
