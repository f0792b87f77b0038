"""`check`: settled by named results for exactly this revision, or by the vote of whoever runs the tests."""

from reviews.core import outbox
from reviews.core.issue_write import IssueWrite
from reviews.marks import STATUS_CONTEXT
from reviews.models import Grounds, Stage
from reviews.models.landing import CheckResult
from reviews.policy.policies import Terms
from reviews.principals import Principal
from reviews.queries.checks import is_red, not_green
from reviews.stages.kinds.base import PASS, WAIT, Kind, Ruling, verbatim


class Check(Kind):
    own_terms = ("checks",)
    needs_participants = allows_stand_ins = False
    needs_revision = always_has_deadline = True

    def problem_with(self, terms: Terms) -> str:
        if bool(terms.checks) == bool(terms.seats):
            return "needs either the names of its checks or participants, and not both"
        if STATUS_CONTEXT in map(str.casefold, terms.checks):
            return f"cannot wait for {STATUS_CONTEXT}, which is Baton's own status"
        return ""

    def why_not_approve(self, stage: Stage, decider: Principal | None) -> str:
        return "" if decider in stage.principals else "Only its checks pass this stage. An admin can override it."

    def judge(self, write: IssueWrite, stage: Stage) -> Ruling:
        if stage.seats:
            return WAIT
        unmet = not_green(write.issue, write.issue.revision, stage.checks)
        if is_red(unmet):
            red = [each for each in unmet.values() if each and each.state == CheckResult.State.FAILURE]
            return Ruling("fail", "check_failed", "\n\n".join(["A check failed.", *map(_output, red)]))
        return WAIT if unmet else PASS

    def judge_again(self, write: IssueWrite, stage: Stage) -> Ruling:
        is_overridden = any(vote.stage_id == stage.id and vote.grounds == Grounds.OVERRIDE for vote in write.approvals)
        return PASS if stage.seats or is_overridden else self.judge(write, stage)

    def opened(self, write: IssueWrite) -> None:
        if write.stage.checks:
            outbox.queue_following(write.issue.id)

    def describe(self, stage: Stage | Terms) -> str:
        return ", ".join(stage.checks)


def _output(result: CheckResult) -> str:
    return verbatim("\n".join(filter(None, [f"{result.name}, at {result.revision}", result.url, result.summary])))
