"""Who may write or decide, and on what grounds. Locks play no part here."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from reviews.actors import Actor
from reviews.core.issue_write import IssueWrite
from reviews.models import CLOSED, Agent, ApiKey, Decision, Grounds, Issue, Mention, Person, Recovery, Role, Status
from reviews.principals import Principal
from reviews.queries.people import managers_of
from reviews.refusals import Code, Refusal, not_found


def require_writer(actor: Actor, company_id: UUID) -> None:
    if actor.principal is None:
        return
    if company_id not in actor.roles:
        raise not_found("company")
    if actor.roles[company_id] == Role.VIEWER:
        raise Refusal(Code.FORBIDDEN, "A viewer changes nothing. Ask an admin for the member role.")


def require_person(actor: Actor, company_id: UUID, to: str) -> None:
    require_writer(actor, company_id)
    if not actor.user_id:
        raise Refusal(Code.FORBIDDEN, f"Only a person may {to}.")


def require_admin(actor: Actor, company_id: UUID, to: str) -> None:
    require_writer(actor, company_id)
    if not actor.is_admin_of(company_id):
        raise Refusal(Code.FORBIDDEN, f"Only an admin of the company may {to}.")


def require_instance_admin(actor: Actor, to: str) -> UUID:
    if not (actor.is_instance_admin and actor.user_id):
        raise Refusal(Code.FORBIDDEN, f"Only an instance admin may {to}.")
    return actor.user_id


def require_member_manager(actor: Actor, company_id: UUID) -> None:
    if not actor.is_instance_admin:
        require_admin(actor, company_id, "change its members")


def require_confirmer(actor: Actor, recovery: Recovery) -> None:
    require_writer(actor, recovery.company_id)
    by_lost_run = actor.run_id == recovery.run_id
    if not (by_lost_run or actor.principal == recovery.owner or actor.is_admin_of(recovery.company_id)):
        raise Refusal(Code.FORBIDDEN, "Only the recovery's owner, an admin or the lost run itself may confirm it.")


def require_self(actor: Actor, user_id: UUID | None) -> None:
    if actor.user_id != user_id and not actor.is_instance_admin:
        raise Refusal(Code.FORBIDDEN, "A person's login and keys are for them, or an instance admin, to manage.")


def require_login_manager(actor: Actor, person: Person) -> None:
    """Whoever holds a reset link can be that person, so it must give its maker no company that they do not run."""
    if actor.user_id == person.id:
        raise Refusal(Code.FORBIDDEN, "For your own login, use Change password.")
    companies = person.memberships.values_list("company_id", flat=True)
    if not actor.is_instance_admin and (
        person.is_superuser or not companies or not all(map(actor.is_admin_of, companies))
    ):
        message = "This login is also used outside your companies. Only its owner or an instance admin may reset it."
        raise Refusal(Code.FORBIDDEN, message)


def require_not_retired(agent: Agent) -> None:
    if agent.retired_at:
        raise Refusal(Code.STATUS_MISMATCH, f"The agent {agent} is retired. Add another, under another name.")


def require_key_manager(actor: Actor, key: ApiKey) -> None:
    if key.owner_agent:
        require_admin(actor, key.owner_agent.company_id, "revoke an agent's key")
    else:
        require_self(actor, key.owner_user_id)


def require_own_run(actor: Actor, run_id: UUID) -> None:
    if actor.run_id != run_id:
        raise Refusal(Code.FORBIDDEN, "Only a run's own token may report on it.")


def require_editor(write: IssueWrite) -> None:
    """Outside review. In progress, it is the lock that says which agent may edit."""
    issue, me = write.issue, write.actor.principal
    if me is None or me.type == "user" or issue.status == Status.IN_PROGRESS:
        return
    if issue.status in CLOSED:
        raise Refusal(Code.FORBIDDEN, f"The issue is {issue.status}. Only a person can reopen it.")
    if me not in (issue.assignee, issue.creator) and not _manages(me, issue.assignee_agent_id):
        raise Refusal(Code.FORBIDDEN, "Only the assignee, its managers or the creator may edit this issue.")


def require_pinned_or_admin(actor: Actor, issue: Issue) -> None:
    require_person(actor, issue.company_id, "hand a review on")
    if actor.principal != issue.pinned and not actor.is_admin_of(issue.company_id):
        raise Refusal(Code.FORBIDDEN, "Only the person whom the stage waits for, or an admin, may hand it on.")


def may_withdraw(actor: Actor, issue: Issue, vote: Decision) -> bool:
    """Its giver, an admin, or Baton itself on a forge's word."""
    return actor.principal in (None, vote.actor) or actor.is_admin_of(issue.company_id)


def require_flagged_or_admin(actor: Actor, issue: Issue) -> None:
    require_person(actor, issue.company_id, "dismiss a flag")
    if issue.flagged_user_id not in (None, actor.user_id) and not actor.is_admin_of(issue.company_id):
        raise Refusal(Code.FORBIDDEN, "Only the person whom the issue is flagged for, or an admin, may dismiss it.")


@dataclass(frozen=True)
class Standing:
    grounds: Grounds
    # The id of whoever's seat a decision fills. An override fills none.
    seat: UUID | None


OVERRIDE = Standing(Grounds.OVERRIDE, seat=None)


def standing_to_decide(write: IssueWrite, decider: Principal | None) -> Standing:
    """The first grounds on which `decider` may decide the pending stage."""
    issue, stage = write.issue, write.stage
    if decider and decider.id in issue.author_ids:
        way_out = ", or override it" if write.actor.is_admin_of(issue.company_id) and write.actor.user_id else ""
        raise Refusal(Code.SELF_REVIEW, f"Nobody votes on their own work. Leave this stage to its reviewers{way_out}.")
    if decider and (decider.type == "user" or not issue.escalated):
        if decider in stage.principals:
            return Standing(Grounds.PARTICIPANT, decider.id)
        if decider.id in issue.reviser_ids and stage.seats:
            message = "You set this revision, so you cannot decide in a reviewer's place. An admin can override."
            raise Refusal(Code.SELF_REVIEW, message)
        if decider == issue.pinned:
            return Standing(Grounds.PARTICIPANT, decider.id)
        if issue.pinned_agent_id and stage.stand_ins and (grounds := _grounds_to_stand_in(write, decider)):
            return Standing(grounds, issue.pinned_agent_id)
    raise Refusal(
        Code.NOT_A_DECIDER,
        "This stage has gone to a person, and waits for them."
        if issue.escalated
        else "You are neither a participant of this stage nor a stand-in for its current one."
        if stage.seats
        else f"No vote settles a {stage.type} stage. An admin can override it.",
        currentParticipant=issue.pinned and issue.pinned.as_json(),
    )


def may_decide(write: IssueWrite, decider: Principal | None) -> bool:
    if write.issue.status != Status.IN_REVIEW:
        return False
    try:
        standing_to_decide(write, decider)
    except Refusal:
        return False
    return not any(vote.actor == decider or (decider and vote.seat == decider.id) for vote in write.votes)


def _grounds_to_stand_in(write: IssueWrite, decider: Principal) -> Grounds | None:
    issue = write.issue
    if any(decider.id in seat.former_ids for seat in write.stage.seats):
        return None
    if decider.type == "agent":
        interested = [*issue.author_ids, *issue.reviser_ids]
        by_pinned = Q(comment__author_agent_id=issue.pinned_agent_id)
        by_person = Q(comment__author_user__isnull=False) & ~Q(comment__author_user_id__in=interested)
        named = Mention.objects.filter(by_pinned | by_person, opening=issue.opening_id, agent=decider.id, linked=True)
        if named.exists():
            return Grounds.MENTION
        if _manages(decider, issue.pinned_agent_id):
            return Grounds.MANAGER
    lost_here = Recovery.objects.filter(issue=issue, opening=issue.opening_id, status=Recovery.Status.OPEN)
    if lost_here.filter(decider.is_in("owner")).exists():
        return Grounds.RECOVERY_OWNER
    return Grounds.HUMAN if decider.type == "user" else None


def _manages(manager: Principal, agent_id: UUID | None) -> bool:
    return agent_id is not None and any(above.id == manager.id for above in managers_of(agent_id))
