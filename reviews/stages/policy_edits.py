"""Storing a policy as an issue's stages."""

from collections.abc import Set
from uuid import UUID, uuid4

from reviews.core.issue_write import IssueWrite
from reviews.models import Participant, Stage
from reviews.policy import policies
from reviews.policy.policies import Policy, Terms
from reviews.principals import Principal, columns
from reviews.queries.people import deciders_among
from reviews.queries.stages import policy_of
from reviews.refusals import Code, Refusal
from reviews.stages.kinds import KINDS, kind_of


def check_policy(company_id: UUID, policy: Policy, already_listed: Policy | None = None) -> None:
    check_terms(policy)
    listed = already_listed.principals if already_listed else set()
    require_known(policy, listed | deciders_among(company_id, policy.principals - listed).keys())


def require_known(policy: Policy, known: Set[Principal]) -> None:
    for stranger in policy.principals - known:
        raise Refusal(
            Code.INVALID_POLICY,
            f"The {stranger.type} {stranger.id} cannot review here. List this company's agents, members or admins.",
            participant=stranger.as_json(),
            stageIndex=next(
                index for index, stage in enumerate(policy.stages) if stranger in Policy((stage,)).principals
            ),
        )


def check_terms(policy: Policy) -> None:
    policies.check_shape(policy)
    for index, terms in enumerate(policy.stages):
        if problem := _problem_with(terms, is_last=index + 1 == len(policy.stages)):
            raise Refusal(Code.INVALID_POLICY, f"Stage {index + 1} {problem}.", stageIndex=index)


def _problem_with(terms: Terms, *, is_last: bool) -> str:
    kind, plain = kind_of(terms), Terms(terms.type, terms.seats)
    for name in (name for other in KINDS.values() if other is not kind for name in other.own_terms):
        if getattr(terms, name) != getattr(plain, name):
            return f"is of the type {terms.type}, which takes no {name}"
    if terms.stand_ins and not kind.allows_stand_ins:
        return f"is of the type {terms.type}, which has no stand-ins"
    return f"must be the last, as a {terms.type} stage" if kind.is_final and not is_last else kind.problem_with(terms)


def require_harmless(old: Policy, new: Policy) -> None:
    """Of stages that someone other than an admin adds."""
    for index, terms in enumerate(new.stages):
        if terms not in old.stages and kind_of(terms).needs_admin(terms, index):
            message = f"Only an admin adds a {terms.type} stage that is automatic, or that no other stage precedes."
            raise Refusal(Code.POLICY_PROTECTED, message, stageIndex=index)


def first_policy(write: IssueWrite, given: Policy | None, default: Policy, *, keep_default: bool = False) -> None:
    by_admin = write.actor.is_admin_of(write.issue.company_id)
    replaces = by_admin and not keep_default
    policy = policies.at_creation(given, default, by_admin=replaces)
    if given and not replaces:
        check_terms(policy)
    if given and not by_admin:
        require_harmless(default, policy)
    store_policy(write, policy)


def change_policy(write: IssueWrite, new: Policy) -> None:
    """An edit applies from the next submission, and a changed stage loses its approvals."""
    issue = write.issue
    old = policy_of(issue, write.stages)
    if not write.actor.is_admin_of(issue.company_id):
        new = policies.only_adding(old, new)
        require_harmless(old, new)
    if new == old:
        return
    check_policy(issue.company_id, new, already_listed=old)
    if new.max_review_rounds != old.max_review_rounds:
        write.add_arranger()
    before = write.stages.policy
    store_policy(write, new)
    after = write.stages.policy
    write.record(
        "issue.policy_changed",
        addedStageIds=[stage.public_id for stage in after if stage not in before],
        removedOrAlteredStageIds=[stage.public_id for stage in before if stage not in after],
        policy=policy_of(issue, write.stages).as_json(),
        previousPolicy=old.as_json(),
    )


def store_policy(write: IssueWrite, policy: Policy) -> None:
    issue, current = write.issue, write.stages.policy
    matches = policies.match_stages(policy_of(issue, write.stages).stages, policy.stages)
    stages = [
        new_stage(issue.id, terms) if index is None else current[index]
        for terms, index in zip(policy.stages, matches, strict=True)
    ]
    for stage in current:
        stage.position = None
    for position, stage in enumerate(stages):
        stage.position = position
    added = [stage for stage in stages if stage not in current]
    if current:
        Stage.objects.bulk_update(current, ["position"])
    write.batch.insert(added)
    write.batch.insert([seat for stage in added for seat in stage.seats])
    issue.max_review_rounds, issue.policy_mode = policy.max_review_rounds, policy.mode
    write.stages.policy, write.policy_changed = stages, True


def new_stage(issue_id: UUID, terms: Terms) -> Stage:
    stage = Stage(
        issue_id=issue_id,
        public_id=terms.id or uuid4(),
        type=terms.type,
        approvals_needed=terms.approvals_needed,
        stand_ins=terms.stand_ins,
        deadline_seconds=terms.deadline_seconds,
        checks=list(terms.checks),
        auto=terms.auto,
        method=terms.method,
    )
    stage.seats = [
        Participant(
            stage_id=stage.id, public_id=seat.id or uuid4(), position=position, **columns("holder", seat.holder)
        )
        for position, seat in enumerate(terms.seats)
    ]
    return stage
