"""A forge that has pull requests, sends their webhooks or loses them, and answers for them on loopback."""

import re
from urllib.parse import parse_qs, urlsplit

from tests.cast import ok, stage
from tests.webhooks.receiver import Receiver, reply
from tests.webhooks.senders import PUSHER, REVIEWER, A, GitHub, stamp
from tests.webhooks.wiring import Source, run_jobs
from tracker.jobs import delivery_upkeep

FIRST, SECOND = REVIEWER, 9  # the accounts of the two people who review


class FakeForge:
    """`replies` and `read_replies` hold (status, body, headers) for the next writes and reads, before the usual."""

    def __init__(self, team, kind=GitHub, token="token"):
        self.team, self.kind, self.pulls = team, kind, {}
        self.reads, self.replies, self.read_replies = [], [], []
        self.api = Receiver(respond=self._write, read=self._read)
        self.source = Source(team, kind(), forgeUrl=self.api.url, forgeToken=token)
        self.first, self.second = team.member(), team.member()
        self.source.map(self.first, FIRST), self.source.map(self.second, SECOND)

    def __enter__(self):
        self.api.__enter__()
        return self

    def __exit__(self, *_):
        self.api.__exit__()

    def open(self, issue, head=A, sender=PUSHER, target="main", **options):
        number, maker = 12 + len(self.pulls), self.kind(self.team.row(issue).identifier, **options)
        maker.url, maker.target = maker.url.removesuffix("12") + str(number), target
        pull = self.pulls[number] = Pull(self.source, maker, issue, head)
        pull.opening = self.source.deliver(maker.opened(head, sender=sender))
        return pull

    def submitted(self, *stages, head=A):
        """A pull request whose issue is under review, by default of the first reviewer."""
        issue = self.team.issue(*(stages or [stage(self.first)]))
        pull = self.open(issue, head)
        ok(self.team.dev.run().submit(issue))
        run_jobs()
        return pull

    def needing_both(self):
        return self.submitted(stage(self.first, self.second, approvalsNeeded=2))

    def approved(self):
        pull = self.submitted()
        pull.approval = pull.review()
        assert self.status(A) == "success"
        return pull

    def status(self, commit=A):
        run_jobs()
        states = [call.json["state"] for call in self.api.calls if call.path.endswith(f"/statuses/{commit}")]
        return states[-1].replace("failed", "failure") if states else None

    def reconcile(self):
        delivery_upkeep.reconcile_all(0)
        run_jobs(even_later=True)

    def _write(self, handler):
        reply(handler, *(self.replies.pop(0) if self.replies else [201]))

    def _read(self, handler):
        if re.search("/(files|diffs|comments)([?]|$)", handler.path):
            return reply(handler, 404)
        self.reads.append(handler.path)
        if scripted := self.read_replies and self.read_replies.pop(0):
            return reply(handler, *scripted)
        url = urlsplit(handler.path)
        number, part = re.search(r"/(\d+)(/reviews|/approvals)?$", url.path).groups()
        pull, page = self.pulls[int(number)], int(parse_qs(url.query).get("page", [1])[0])
        size = 100 if self.kind is GitHub else 30
        answers = {
            None: pull.maker.as_read(pull.head) | pull.more,
            "/reviews": pull.reviews[(page - 1) * size : page * size],
            "/approvals": {"approved_by": [{"user": each["user"]} for each in pull.reviews if _approves(each)]},
        }
        return reply(handler, 200, answers[part])


def _approves(listed):
    return listed["state"] == "APPROVED" and not listed["dismissed"]


class Pull:
    """Each act returns its message, whose `result` is what Baton made of it. A `lost` one can be delivered later."""

    def __init__(self, source, maker, issue, head):
        self.source, self.maker, self.issue, self.head, self.reviews, self.more = source, maker, issue, head, [], {}

    @property
    def row(self):
        return self.source.team.row(self.issue)

    @property
    def standing(self):
        """How many approvals stand."""
        return len(self.row.standing_vote_ids)

    def send(self, message, lost=False):
        message.result = None if lost else self.source.deliver(message)
        return message

    def say(self, text, sender=FIRST, lost=False):
        return self.send(self.maker.comment(text, sender=sender), lost)

    def push(self, commit, lost=False, sender=PUSHER):
        before, self.head = self.head, commit
        return self.send(self.maker.push(before, commit, sender=sender), lost)

    def retarget(self, target="production", lost=False):
        self.maker.target = target
        return self.send(self.maker.retargeted(self.head), lost)

    def close(self, merged=False):
        self.maker.state = "merged" if merged else "closed"
        return self.send(self.maker.closed(self.head))

    def review(self, sender=FIRST, approve=True, lost=False, commit=None, **options):
        message, provider = (
            self.maker.review(approve, commit or self.head, sender=sender, **options),
            self.maker.provider,
        )
        for earlier in self.reviews:
            earlier["dismissed"] |= provider != "github" and earlier["user"] == {"id": sender}
        objection = "CHANGES_REQUESTED" if provider == "github" else "REQUEST_CHANGES"
        message.listed = {"id": len(self.reviews), "user": {"id": sender}, "submitted_at": stamp(), "dismissed": False}
        message.listed |= message.payload.get("review", {}) | {"state": "APPROVED" if approve else objection}
        self.reviews.append(message.listed)
        return self.send(message, lost)

    def dismiss(self, review, lost=False):
        is_github = self.maker.provider == "github"
        review.listed |= {"state": "DISMISSED"} if is_github else {"dismissed": True, "updated_at": stamp()}
        return None if self.maker.provider == "gitea" else self.send(self.maker.dismissed(review), lost)
