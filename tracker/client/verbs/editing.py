"""Creating, changing and closing issues."""

from collections.abc import Sequence

from tracker.client import sentences
from tracker.client.errors import ClientError
from tracker.client.http import NULL, Json, issue_path
from tracker.client.verbs.session import Session

CLOSED = ("done", "cancelled")


class Editing(Session):
    def create_issue(
        self,
        title: str,
        *,
        description: str | None = None,
        status: str = "todo",
        priority: str | None = None,
        assignee: str | None = None,
        parent: str | None = None,
        blocked_by: Sequence[str] = (),
        reviewers: Sequence[str] = (),
        approvers: Sequence[str] = (),
        labels: Sequence[str] = (),
        keep_default: bool = False,
    ) -> Json:
        """An admin's stages replace the default policy, unless `keep_default`. A `warning` names what that drops."""
        stages = [
            {"type": kind, "participants": [self.principal(name) for name in names]}
            for kind, names in (("review", reviewers), ("approval", approvers))
            if names
        ]
        if assignee and any(stage["participants"] == [self.principal(assignee)] for stage in stages):
            raise ClientError(f"{assignee} cannot review their own work. Name someone else to review it.")
        fields = {
            "title": title,
            "description": description,
            "status": status,
            "priority": priority,
            "parentId": parent and self.issue(parent)["id"],
            "blockedByIssueIds": [self.issue(blocker)["id"] for blocker in blocked_by] or None,
            "labels": list(labels) or None,
            "executionPolicy": {"stages": stages} if stages else None,
            "keepDefaultPolicy": keep_default or None,
            **self._assignee_fields(assignee),
        }
        default = self.client.get(self._company_path)["defaultExecutionPolicy"] if stages else None
        names = {aliases[0]: aliases[1] for _, aliases in self.everyone} if default else {}
        with self._writer() as writer:
            created = dict(writer.post(f"{self._company_path}/issues", **fields))
        if dropped := sentences.stages_missing(default, created["executionPolicy"], names):
            created["warning"] = (
                f"These stages replace the default policy, so {created['identifier']} has no {dropped}."
                " To add to the default instead, give --keep-default."
            )
        return created

    def comment(self, issue: str, text: str) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/comments", body=text))

    def edit_issue(
        self,
        issue: str,
        *,
        title: str | None = None,
        description: str | None = None,
        priority: str | None = None,
        status: str | None = None,
        parent: str | None = None,
        blocked_by: Sequence[str] = (),
        unblock: Sequence[str] = (),
        responsible: str | None = None,
    ) -> Json:
        """Change only what is given. An empty `description` or `parent` removes it; `blocked_by` adds blockers."""
        found = self.issue(issue)
        fields: Json = {"title": title, "description": description, "priority": priority, "status": status}
        expected: Json = {}
        if status:
            _require_plain_move(found, status)
            expected["status"] = found["status"]
        if parent is not None:
            fields["parentId"] = self.issue(parent)["id"] if parent else NULL
        if blocked_by or unblock:
            had = expected["blockedByIssueIds"] = [blocker["id"] for blocker in found["blockedBy"]]
            added, removed = ({self.issue(each)["id"] for each in names} for names in (blocked_by, unblock))
            if added & removed:
                raise ClientError("One blocker is both added and removed. Choose one.")
            fields["blockedByIssueIds"] = sorted({*had, *added} - removed)
        if responsible is not None:
            fields["responsibleUserId"] = self._within(found["companyId"]).principal(responsible).get("userId")
            if not fields["responsibleUserId"]:
                raise ClientError(f"{responsible} is an agent. Only a person can be responsible for an issue.")
        if all(value is None for value in fields.values()):
            raise ClientError("Name something to change, such as the title or the priority.")
        edited = self._patch(issue, **fields, expected=expected or None)
        if (blockers := fields.get("blockedByIssueIds")) is not None and set(blockers) != set(had):
            edited["changes"]["blockedByIssueIds"] = {"from": had, "to": blockers}
        return edited

    def assign(self, issue: str, assignee: str | None) -> Json:
        """None leaves it to nobody. A pending review need not follow: `delegate` moves that."""
        fields = self._within(self.issue(issue)["companyId"])._assignee_fields(assignee)
        if assignee is not None and not any(fields.values()):
            raise ClientError("The assignee's name is empty.")
        return self._patch(issue, **{name: id or NULL for name, id in fields.items()})

    def label(self, issue: str, add: Sequence[str] = (), remove: Sequence[str] = ()) -> Json:
        """Other labels stay, also those that somebody adds at the same moment."""
        if not add and not remove:
            raise ClientError("Name a label to add or to remove.")
        return self._patch(issue, addLabels=list(add), removeLabels=list(remove))

    def close(self, issue: str, comment: str | None = None, *, cancel: bool = False, override: bool = False) -> Json:
        """Never a vote. An issue with stages is only submitted, and then has a `warning` that says so."""
        found = self.issue(issue)
        if cancel and override:
            raise ClientError("Cancelling needs no override. Choose one of the two.")
        if found["status"] in CLOSED:
            raise ClientError(f"{found['identifier']} is {found['status']} already.")
        if found["status"] == "in_review" and not (cancel or override):
            raise ClientError(self._not_closed(found))
        with self._offering_override(issue):
            closed = self._patch(
                issue,
                status="cancelled" if cancel else "done",
                comment=comment,
                override=override or None,
                # Had it gone into review meanwhile, `done` would approve it.
                expected={"status": found["status"]},
                openingId=(found["executionState"] or {}).get("openingId") if override else None,
            )
        if closed["status"] not in CLOSED:
            closed["warning"] = self._not_closed(closed, "was submitted for review, and is not closed")
        return closed

    def reopen(self, issue: str, comment: str | None = None) -> Json:
        """Back to `todo`, with every stage to pass again."""
        if (found := self.issue(issue))["status"] not in CLOSED:
            raise ClientError(f"{found['identifier']} is not closed: it is {found['status']}.")
        return self._patch(issue, status="todo", comment=comment, expected={"status": found["status"]})

    def _not_closed(self, issue: Json, how: str = "is in review, and closes when its stages have passed") -> str:
        state = sentences.state(issue, self.names(issue["companyId"]))
        return f"{issue['identifier']} {how}. {state}\n{self._override_advice(issue)}".rstrip()

    def _patch(self, issue: str, **fields: object) -> Json:
        with self._writer() as writer:
            return dict(writer.patch(issue_path(issue), **fields))


def _require_plain_move(issue: Json, status: str) -> None:
    """To the API, a status can also be a submission, a vote or a reopening."""
    if status not in ("backlog", "todo", "blocked"):
        raise ClientError(f"An edit cannot make an issue {status}. Submit it or close it.")
    if issue["status"] == "in_review":
        raise ClientError(f"{issue['identifier']} is in review. To send it back, request changes.")
    if issue["status"] in CLOSED:
        raise ClientError(f"{issue['identifier']} is {issue['status']}. Reopen it first.")
