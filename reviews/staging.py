"""Storing a policy as an issue's stages."""

from uuid import UUID, uuid4

from reviews import policies
from reviews.models import Participant, Stage
from reviews.policies import Policy, Terms
from reviews.principals import columns
from reviews.queries.people import deciders_among
from reviews.queries.stages import policy_of
from reviews.refusals import Code, Refusal
from reviews.writes import IssueWrite


def check_policy(company_id: UUID, policy: Policy, already_listed: Policy | None = None) -> None:
    policies.check_shape(policy)
    newcomers = policy.principals - (already_listed.principals if already_listed else set())
    for stranger in newcomers - deciders_among(company_id, newcomers).keys():
        raise Refusal(
            Code.INVALID_POLICY,
            f"The {stranger.type} {stranger.id} cannot review here. List this company's agents, members or admins.",
            participant=stranger.as_json(),
        )


def change_policy(write: IssueWrite, new: Policy) -> None:
    """An edit applies from the next submission, and a changed stage loses its approvals."""
    issue = write.issue
    old = policy_of(issue, write.stages)
    if not write.actor.is_admin_of(issue.company_id):
        new = policies.only_adding(old, new)
    if new == old:
        return
    check_policy(issue.company_id, new, already_listed=old)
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
        _new_stage(issue.id, terms) if index is None else current[index]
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


def _new_stage(issue_id: UUID, terms: Terms) -> Stage:
    stage = Stage(
        issue_id=issue_id,
        public_id=terms.id or uuid4(),
        type=terms.type,
        approvals_needed=terms.approvals_needed,
        stand_ins=terms.stand_ins,
        deadline_seconds=terms.deadline_seconds,
    )
    stage.seats = [
        Participant(
            stage_id=stage.id, public_id=seat.id or uuid4(), position=position, **columns("holder", seat.holder)
        )
        for position, seat in enumerate(terms.seats)
    ]
    return stage
