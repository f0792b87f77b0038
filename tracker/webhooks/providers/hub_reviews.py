"""A pull request's reviews, as GitHub and Gitea list them."""

from collections.abc import Sequence

from reviews.forges.events import Remark, Sender
from reviews.grammar.verdicts import Outcome
from tracker.webhooks.providers.shapes import Name, Output, Shape, Text, Time

_OUTCOMES: dict[str, Outcome] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "REQUEST_CHANGES": "changes_requested",
}


class Reviewer(Shape):
    id: Name
    type: Text = ""


class ListedReview(Shape):
    id: Name
    user: Reviewer | None = None  # none for a team, or for an account that is gone
    state: Text = ""
    body: Output = ""
    commit_id: Text = ""
    dismissed: bool = False
    submitted_at: Time | None = None
    updated_at: Time | None = None


class Page(Shape):
    reviews: list[ListedReview]


def by_reviewer(pages: Sequence[object], states: Sequence[str]) -> dict[str, list[ListedReview]]:
    """The submitted reviews that are in one of these states, oldest first."""
    listed = [review for page in pages for review in Page.read({"reviews": page}).reviews]
    found: dict[str, list[ListedReview]] = {}
    for review in listed:
        if review.user and review.submitted_at and review.state.upper() in states:
            found.setdefault(review.user.id, []).append(review)
    return found


def verdicts_in(pages: Sequence[object]) -> list[Remark]:
    """Each reviewer's last, unless it has been dismissed."""
    found = []
    for id, (*_, last) in by_reviewer(pages, [*_OUTCOMES, "DISMISSED"]).items():
        sender = Sender(id, is_bot=id.startswith("-") or bool(last.user and last.user.type == "Bot"))
        if (outcome := _OUTCOMES.get(last.state.upper())) and last.commit_id and not last.dismissed:
            said = (last.submitted_at, last.body, outcome, last.commit_id[:64])
            found.append(Remark(f"review:{last.id}", "", sender, *said, has_line_comments=True))
    return found
