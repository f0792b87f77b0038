"""Setting an issue's labels. Rules read them, so taking one off can weaken a review."""

from collections.abc import Sequence

from reviews.core.issue_write import IssueWrite
from reviews.models import Issue
from reviews.policy import labels
from reviews.queries.stages import rules_of
from reviews.refusals import Code, Refusal
from reviews.stages import transitions


def set_labels(write: IssueWrite, names: Sequence[str]) -> None:
    """Replace the set."""
    issue, wanted = write.issue, labels.cleaned(names)
    keys, had = [labels.key(name) for name in wanted], set(issue.label_keys)
    if (removed := had - set(keys)) and not write.actor.is_admin_of(issue.company_id):
        for label in filter(None, (rule.label_among(removed) for rule in rules_of(issue.company_id))):
            raise Refusal(Code.POLICY_PROTECTED, f"A rule uses the label {label}, so only an admin removes it.")
    issue.labels, issue.label_keys = wanted, keys
    if set(keys) - had:
        transitions.apply_rules(write)


def inherit(write: IssueWrite) -> None:
    """Work that is split off, or moved under a parent, gets the review that the parent would."""
    if write.issue.parent_id:
        parents = Issue.objects.values_list("labels", flat=True).get(id=write.issue.parent_id)
        set_labels(write, [*write.issue.labels, *parents])
