"""`merge`: settled by the forge merging the approved revision, or by an agent that has merged it in git."""

from reviews.core import comments, outbox
from reviews.core.issue_write import IssueWrite
from reviews.models import Stage, landing
from reviews.models.forges import ForgeThread
from reviews.models.issues import MERGED_AMISS
from reviews.models.stages import MergeMethod
from reviews.policy.policies import Terms
from reviews.principals import Principal
from reviews.queries.links import pull_requests
from reviews.queries.people import person_in_charge
from reviews.refusals import Code, Refusal
from reviews.stages.kinds.base import PASS, WAIT, Kind, Ruling, verbatim


class Merge(Kind):
    own_terms = ("auto", "method")
    needs_participants = allows_stand_ins = False
    needs_revision = always_has_deadline = is_final = True

    def problem_with(self, terms: Terms) -> str:
        if terms.auto and terms.seats:
            return "is merged either by Baton, with auto, or by participants, and not by both"
        if terms.approvals_needed > 1 or any(seat.holder.user_id for seat in terms.seats):
            return "is merged once, and lists agents only. For a person to merge, list nobody"
        return "needs auto for a method" if terms.method != MergeMethod.MERGE and not terms.auto else ""

    def needs_admin(self, terms: Terms, position: int) -> bool:
        """One would merge with the company's token, and the other show green with no review at all."""
        return terms.auto or position == 0

    def why_not_approve(self, stage: Stage, decider: Principal | None) -> str:
        has_merged = decider and decider.agent_id and decider in stage.principals
        return (
            "" if has_merged else "Only a merge passes this stage. Merge the pull request, or have an admin override."
        )

    def waits_for(self, write: IssueWrite) -> Principal | None:
        return None if write.stage.auto else person_in_charge(write.issue)

    def judge(self, write: IssueWrite, stage: Stage) -> Ruling:
        issue = write.issue
        if issue.flag_reason in MERGED_AMISS:  # until a person has seen it
            return Ruling("stuck", issue.flag_reason)
        pulls = list(pull_requests().filter(issue_id=issue.id))
        # One whose ending the issue has yet to be told of still counts as open.
        states = {each.applied_state for each in pulls}
        if ForgeThread.State.OPEN in states:
            return WAIT
        if issue.revision and any(each.merged_head.lower() == issue.revision.lower() for each in pulls):
            return PASS
        if issue.orders.filter(state=landing.PullRequestOrder.State.WAITING).exists():
            return WAIT
        return Ruling("stuck", "no_pull_request") if stage.auto or ForgeThread.State.CLOSED in states else WAIT

    def opened(self, write: IssueWrite) -> None:
        outbox.queue_following(write.issue.id)

    def closing(self, write: IssueWrite) -> None:
        """Nobody is told that they have stopped a merge which the forge or a runner is making."""
        call = landing.Merge.objects.filter(opening=write.issue.opening_id).first()
        if call and write.holds_lock:  # the runner says how it went
            call.state = call.State.MERGED if _has_passed(write) else call.State.REFUSED
            call.save(update_fields=["state"])
        elif write.actor.principal and not write.states_fact and call and call.is_under_way(write.now):
            message = "This is being merged, so nothing was changed. Look again in a few seconds."
            raise Refusal(Code.MERGE_UNDER_WAY, message)
        elif call and call.state == call.State.CALLING and write.stage.seats and not _has_passed(write):
            words = (
                "A runner began to merge this and has not said how it went. Look whether the branch holds the commit."
            )
            with write.as_system():
                comments.store(write, comments.Text.plain(f"{words}\n\n{verbatim(f'{call} into {call.target}')}"))

    def describe(self, stage: Stage | Terms) -> str:
        if stage.seats:
            return ""
        return f"Baton merges it ({stage.method})" if stage.auto else "A person merges it on the forge"


def _has_passed(write: IssueWrite) -> bool:
    return write.stage.id in write.issue.passed_stage_ids
