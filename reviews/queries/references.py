"""What in a company names one agent or person."""

from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, UUIDField
from django.db.models.functions import Coalesce

from reviews.db.sql import among
from reviews.models import OPEN, Agent, Company, Event, Issue, Participant, Person, Status
from reviews.models.base import nobody
from reviews.models.forges import ForgeIdentity
from reviews.policy.policies import Policy, Terms
from reviews.policy.review_rules import Rule
from reviews.principals import Principal
from reviews.queries.people import deciding_members


def standing_stages(company: Company) -> list[tuple[str, Terms]]:
    """Those of the default policy and the rules, each with where it is."""
    lists = [("the default policy", Policy.from_json(company.default_policy).stages)]
    for number, rule in enumerate(map(Rule.from_json, company.review_rules), 1):
        lists.append((f"the rule “{rule.name}”" if rule.name else f"rule {number}", rule.stages))
    return [(f"Stage {n} of {name}", stage) for name, stages in lists for n, stage in enumerate(stages, 1)]


def places_of(company: Company, who: Principal) -> list[str]:
    return [place for place, stage in standing_stages(company) if who in Policy((stage,)).principals]


def removals_from(company_id: UUID) -> QuerySet[Event]:
    """The only record of who was once a member."""
    return Event.objects.filter(entity_type="company", entity_id=company_id, action="member.removed")


def leavers(company_id: UUID) -> list[Agent | Person]:
    """Retired agents, and people who were removed or can only view."""
    removed = list(removals_from(company_id).values_list("details__userId", flat=True))
    ever = Person.objects.filter(Q(id__in=removed) | Q(memberships__company=company_id)).distinct()
    people = ever.exclude(id__in=deciding_members().filter(company=company_id).values("user")).order_by("username")
    return [*people, *Agent.objects.filter(company=company_id).exclude(retired_at=None).order_by("name")]


def everyone_named(company: Company) -> set[UUID | None]:
    """In the default policy, a rule or an open issue."""
    issues = open_issues(company.id)
    seats = Participant.objects.filter(_in_use(F("stage__issue__frozen_stage_ids")), stage__issue__in=issues)
    occupants = seats.values_list(
        Coalesce("delegate_agent", "delegate_user", "holder_agent", "holder_user", output_field=UUIDField())
    )
    rows = [
        *issues.values_list("assignee_agent", "assignee_user", "responsible_user").distinct(),
        *occupants.distinct(),
    ]
    listed = {seat.holder.id for _, stage in standing_stages(company) for seat in stage.seats}
    return {*listed, *(id for row in rows for id in row)}


def _in_use(frozen_ids: F) -> Q:
    return Q(stage__position__isnull=False) | Q(among("stage_id", frozen_ids))


def open_issues(company_id: UUID) -> QuerySet[Issue]:
    return Issue.objects.filter(company=company_id, status__in=OPEN)


def assigned_to(who: Principal) -> Q:
    """Under review, the assignee only follows the pin."""
    return who.is_in("assignee") & ~Q(status=Status.IN_REVIEW)


def with_seat_of(who: Principal) -> Q:
    in_use = _in_use(OuterRef("frozen_stage_ids"))
    theirs = who.is_in("delegate") | (who.is_in("holder") & nobody("delegate"))
    return who.is_in("pinned") | Q(Exists(Participant.objects.filter(in_use, theirs, stage__issue=OuterRef("id"))))


def in_charge_of(who: Principal) -> Q:
    return Q(responsible_user=who.id)


def issues_naming(company_id: UUID, who: Principal) -> QuerySet[Issue]:
    return open_issues(company_id).filter(assigned_to(who) | with_seat_of(who) | in_charge_of(who))


def reports_of(who: Principal) -> QuerySet[Agent]:
    return Agent.objects.filter(reports_to=who.id, retired_at=None).order_by("name")


def identities_of(company_id: UUID, who: Principal) -> QuerySet[ForgeIdentity]:
    return ForgeIdentity.objects.filter(who.is_in("owner"), source__company=company_id).select_related("source")
