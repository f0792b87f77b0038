"""Small payloads in each provider's shape, and the headers that each would sign them with."""

import hmac
import itertools
import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from standardwebhooks import Webhook

A, B, C, D = (letter * 40 for letter in "abcd")
REVIEWER, PUSHER = 7, 8
_ids = itertools.count(1000)


@dataclass
class Message:
    event: str
    payload: dict

    @property
    def body(self):
        return json.dumps(self.payload).encode()


def stamp(at=None):
    return (at or datetime.now(UTC)).isoformat()


def standard_headers(body, secret, at=None):
    at, message_id = at or datetime.now(UTC), str(uuid.uuid4())
    signature = Webhook(secret).sign(message_id, at, body)
    return {"webhook-id": message_id, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}


class GitHub:
    provider, url, sync = "github", "https://github.com/acme/app/pull/12", "synchronize"
    repository = {"id": 5, "full_name": "acme/app"}

    def __init__(self, title="Add a thing", branch="thing", fork=False):
        self.title, self.branch, self.fork, self.target, self.state = title, branch, fork, "main", "open"

    def headers(self, event, body, secret):
        signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        return {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid.uuid4()), "X-Hub-Signature-256": signature}

    def comment(self, text, at=None, sender=REVIEWER, bot=False, edited=False):
        user = {"id": sender, "type": "Bot" if bot else "User"}
        payload = {
            "action": "edited" if edited else "created",
            "repository": self.repository,
            "issue": {"html_url": self.url, "title": self.title, "state": "open"},
            "comment": {"id": next(_ids), "user": user, "body": text, "created_at": stamp(at)},
        }
        return Message("issue_comment", payload)

    def review(self, approve=True, commit=A, text=None, at=None, sender=REVIEWER):
        state = {True: "approved", False: "changes_requested", None: "commented"}[approve]
        review = {"id": next(_ids), "user": {"id": sender}, "state": state, "body": text, "commit_id": commit}
        payload = self._pull("submitted", commit, at, sender) | {"review": review | {"submitted_at": stamp(at)}}
        return Message("pull_request_review", payload)

    def opened(self, commit=A, at=None, sender=PUSHER):
        return Message("pull_request", self._pull("opened", commit, at, sender))

    def retitled(self):
        return Message("pull_request", self._pull("edited", A, None, PUSHER))

    def retargeted(self, commit=A):
        changes = {"base": {"ref": {"from": "main"}}} if self.provider == "github" else {"ref": {"from": self.target}}
        return Message("pull_request", self._pull("edited", commit, None, PUSHER) | {"changes": changes})

    def closed(self, commit=A):
        return Message("pull_request", self._pull("closed", commit, None, PUSHER))

    def dismissed(self, review):
        payload = self._pull("dismissed", review.payload["pull_request"]["head"]["sha"], None, PUSHER)
        return Message(review.event, payload | {"review": review.payload["review"] | {"state": "dismissed"}})

    def push(self, before, commit, at=None, sender=PUSHER):
        ends = {"before": before} if self.provider == "github" else {}
        return Message("pull_request", self._pull(self.sync, commit, at, sender) | ends)

    def as_read(self, commit, at=None):
        """The pull request itself, as the API gives it."""
        head = {"ref": self.branch, "sha": commit, "repo": {"full_name": "other/app"} if self.fork else self.repository}
        state = {"state": "open" if self.state == "open" else "closed", "merged": self.state == "merged"}
        branches = {"head": head, "base": {"ref": self.target, "repo": self.repository}}
        return {"html_url": self.url, "title": self.title, "updated_at": stamp(at)} | state | branches

    def _pull(self, action, commit, at, sender):
        pull = self.as_read(commit, at)
        return {"action": action, "repository": self.repository, "pull_request": pull, "sender": {"id": sender}}


class Gitea(GitHub):
    provider, url, sync = "gitea", "https://git.example.com/acme/app/pulls/12", "synchronized"

    def headers(self, event, body, secret):
        return {"X-Gitea-Event": event, "X-Gitea-Signature": hmac.digest(secret.encode(), body, "sha256").hex()}

    def comment(self, text, at=None, sender=REVIEWER, bot=False, edited=False):
        return super().comment(text, at, -2 if bot else sender, edited=edited)

    def review(self, approve=True, commit=A, text="", at=None, sender=REVIEWER):
        kind = {True: "approved", False: "rejected", None: "comment"}[approve]
        review = {"type": f"pull_request_review_{kind}", "content": text}
        return Message(f"pull_request_{kind}", self._pull("reviewed", commit, at, sender) | {"review": review})


class GitLab(GitHub):
    provider, url = "gitlab", "https://gitlab.com/acme/team/app/-/merge_requests/12"

    def headers(self, event, body, secret):
        return {"X-Gitlab-Event": event, "X-Gitlab-Token": secret}

    def comment(self, text, at=None, sender=REVIEWER, bot=False, edited=False):
        note = {"id": next(_ids), "url": f"{self.url}#note_1", "note": text, "noteable_type": "MergeRequest"}
        note |= {"created_at": stamp(at), "updated_at": stamp(at), "action": "update" if edited else "create"}
        payload = {"object_kind": "note", "object_attributes": note, "merge_request": self._request(A)}
        user = {"id": sender, "username": "project_5_bot_1a" if bot else "someone"}
        return Message("Note Hook", payload | {"user": user, "project": {"id": 5}})

    def review(self, approve=True, commit=A, at=None, sender=REVIEWER):
        message = self._action("approved" if approve else "update", commit, at, sender, actioned_at=stamp(at))
        if not approve:
            previous, current = ([{"id": sender, "state": state}] for state in ("unreviewed", "requested_changes"))
            message.payload["changes"] = {"reviewers": {"previous": previous, "current": current}}
        return message

    def opened(self, commit=A, at=None, sender=PUSHER):
        return self._action("open", commit, at, sender)

    def retitled(self):
        return self._action("update", A, None, PUSHER)

    def retargeted(self, commit=A):
        message = self._action("update", commit, None, PUSHER)
        message.payload["changes"] = {"target_branch": {"previous": "main", "current": self.target}}
        return message

    def closed(self, commit=A):
        return self._action("merge" if self.state == "merged" else "close", commit, None, PUSHER)

    def dismissed(self, review, **more):
        commit = review.payload["object_attributes"]["last_commit"]["id"]
        return self._action("unapproval", commit, None, review.payload["user"]["id"], actioned_at=stamp(), **more)

    def as_read(self, commit):
        return self._request(commit) | {"sha": commit, "updated_at": stamp()}

    def push(self, before, commit, at=None, sender=PUSHER):
        return self._action("update", commit, at, sender, oldrev=before)

    def _request(self, commit):
        projects = {"source_project_id": 6 if self.fork else 5, "target_project_id": 5}
        branches = {"source_branch": self.branch, "target_branch": self.target}
        state = "opened" if self.state == "open" else self.state
        return {"title": self.title, "state": state, "last_commit": {"id": commit}} | branches | projects

    def _action(self, action, commit, at, sender, **more):
        attributes = self._request(commit) | {"url": self.url, "action": action, "updated_at": stamp(at)} | more
        payload = {"object_kind": "merge_request", "user": {"id": sender}, "project": {"id": 5}}
        return Message("Merge Request Hook", payload | {"object_attributes": attributes})


class Standard:
    provider = "standard"

    def __init__(self, issue="BAT-1"):
        self.issue = issue

    def headers(self, event, body, secret):
        return standard_headers(body, secret)

    def comment(self, text, at=None, sender=REVIEWER, **more):
        data = {"id": next(_ids), "issue": self.issue, "sender": str(sender), "body": text} | more
        return Message("", {"type": "comment.created", "timestamp": stamp(at), "data": data})


FORGES = [GitHub, GitLab, Gitea]
