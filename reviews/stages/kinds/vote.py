"""`review` and `approval`: settled by the votes of their participants."""

from reviews.policy.policies import Terms
from reviews.stages.kinds.base import Kind


class Vote(Kind):
    def problem_with(self, terms: Terms) -> str:
        return "" if terms.seats else f"needs {terms.approvals_needed} approval(s) but has 0 participant(s)"
