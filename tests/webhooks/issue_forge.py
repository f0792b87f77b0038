"""A forge that has issues, sends their webhooks, and answers for them on loopback."""

from urllib.parse import urlsplit

from tests.cast import ok
from tests.webhooks.receiver import Receiver, reply
from tests.webhooks.senders import REVIEWER, Gitea, GitHub, GitLab, Message, stamp
from tests.webhooks.wiring import Source, run_jobs

PERSON, STRANGER = REVIEWER, 66
HOSTS = {GitHub: "https://github.com", GitLab: "https://gitlab.com", Gitea: "https://git.example.com"}


class ForgeIssue:
    """Each act changes it, and returns the webhook."""

    def __init__(self, kind, *labels, title="Totals are wrong", body="By one cent.", repository_id=5):
        self.kind, self.labels, self.title, self.body = kind, list(labels), title, body
        self.id, self.repository, self.repository_id = 900 + repository_id, "Acme/App", repository_id
        self.is_open, self.history, self.comments = True, [], []

    @property
    def url(self):
        return f"{HOSTS[self.kind]}/{self.repository}{'/-' * (self.kind is GitLab)}/issues/7"

    def opened(self, sender=PERSON):
        return self._message("opened", "open", sender)

    def closed(self):
        self.is_open = False
        return self._message("closed", "close", PERSON)

    def labelled(self, label="baton", sender=PERSON, at=None):
        before, self.labels = self.labels, [*self.labels, label]
        entry = {"type": "label", "body": "1", "user": {"id": sender}, "label": {"name": label}}
        self.history.append(entry | {"created_at": stamp(at)})
        return self._relabelled("labeled", label, before, sender, at)

    def unlabelled(self, label="baton", sender=PERSON):
        before, self.labels = self.labels, [each for each in self.labels if each != label]
        return self._relabelled("unlabeled", label, before, sender, None)

    def as_read(self, at=None):
        fields = {"id": self.id, "title": self.title, "updated_at": stamp(at)}
        if self.kind is GitLab:
            state = "opened" if self.is_open else "closed"
            return fields | {"web_url": self.url, "description": self.body, "state": state, "confidential": False}
        state, labels = "open" if self.is_open else "closed", [{"name": name} for name in self.labels]
        return fields | {"html_url": self.url, "body": self.body, "state": state, "labels": labels}

    def _relabelled(self, action, label, before, sender, at):
        message = self._message("label_updated" if self.kind is Gitea else action, "update", sender, at)
        if self.kind is GitHub:
            message.payload["label"] = {"name": label}
        elif self.kind is GitLab:
            message.payload["changes"] = {"labels": {"previous": _titled(before), "current": _titled(self.labels)}}
        return message

    def _message(self, action, gitlabs_action, sender, at=None):
        if self.kind is GitLab:
            payload = {
                "object_kind": "issue",
                "event_type": "issue",
                "user": {"id": sender, "username": "project_5_bot_1a" if sender < 0 else "someone"},
                "project": {"id": self.repository_id, "path_with_namespace": self.repository},
                "object_attributes": self.as_read(at) | {"url": self.url, "action": gitlabs_action},
                "labels": _titled(self.labels),
            }
            return Message("Issue Hook", payload)
        payload = {"action": action, "issue": self.as_read(at), "sender": {"id": sender}}
        return Message("issues", payload | {"repository": {"id": self.repository_id, "full_name": self.repository}})


def _titled(labels):
    return [{"title": name} for name in labels]


class IssueForge:
    """With one issue. `faults` holds a function of the request's handler for each of the next writes, or None."""

    def __init__(self, team, kind=GitHub, token="token", **fields):
        self.team, self.kind, self.issue, self.person = team, kind, ForgeIssue(kind, "bug", **fields), team.member()
        self.api, self.faults, self.read_replies = Receiver(respond=self._write, read=self._read), [], []
        self.source = self.another_source(**({"forgeUrl": self.api.url, "forgeToken": token} if token else {}))

    def __enter__(self):
        self.api.__enter__()
        return self

    def __exit__(self, *_):
        self.api.__exit__()

    def another_source(self, **fields):
        return Source(self.team, self.kind(), self.person, issueLabel="baton", **fields)

    def configure(self, **fields):
        ok(self.team.admin.send("PATCH", self.source.url, fields))
        run_jobs()

    def label(self, *arguments, **options):
        return self.source.deliver(self.issue.labelled(*arguments, **options))

    def taken(self):
        """The id of the issue that it becomes."""
        assert self.label() == "created"
        return str(self.source.last.issue_id)

    def finish(self, issue):
        ok(self.team.dev.run().submit(issue))
        run_jobs()

    def link(self, issue):
        return self.team.admin.get(f"/issues/{issue}/links")[0]

    def apply(self, handler):
        sent = self.api.calls[-1].json
        if handler.command == "POST":
            self.issue.comments.append({"id": 1, "user": {"id": 1}, "author": {"id": 1}, "created_at": stamp()} | sent)
        elif (handler.command, sent) == (
            ("PUT", {"state_event": "close"}) if self.kind is GitLab else ("PATCH", {"state": "closed"})
        ):
            self.issue.is_open = False

    def _write(self, handler):
        if fault := self.faults and self.faults.pop(0):
            return fault(handler)
        self.apply(handler)
        return reply(handler, 201, self.issue.as_read())

    def _read(self, handler):
        if self.read_replies:
            return reply(handler, *self.read_replies.pop(0))
        url, issue = urlsplit(handler.path), self.issue
        history = issue.history if url.query.endswith("page=1") else None
        answers = {"7": issue.as_read(), "timeline": history, "comments": issue.comments, "notes": issue.comments}
        return reply(handler, 200, answers[url.path.rpartition("/")[2]])
