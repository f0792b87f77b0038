"""A fake forge that also has CI, diffs and line comments, opens pull requests and merges them."""

import itertools
import re
from urllib.parse import parse_qs, urlsplit

from tests.cast import ok
from tests.webhooks.fake_forge import FIRST, FakeForge, Pull
from tests.webhooks.receiver import reply
from tests.webhooks.senders import PUSHER, A, Message, stamp
from tests.webhooks.wiring import run_jobs

CHECK, MERGE, AUTO = {"type": "check", "checks": ["tests"]}, {"type": "merge"}, {"type": "merge", "auto": True}
CI, BATON = 20, 21  # accounts
HUNK = "@@ -1 +1 @@\n-old\n+new\n"
_ids = itertools.count(1)


class Forge(FakeForge):
    """`merge_replies` holds (status, body) for the next calls to merge. `before_merge` runs as one arrives."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.provider, self.results, self.line_comments = self.kind.provider, [], []
        self.files, self.merges, self.merge_replies, self.before_merge = [("prices.py", "prices.py")], [], [], None
        self.comments = []
        self.broken = None  # a pattern for the paths that answer 502

    def check(self, state, name="tests", commit=A, sender=CI, at=None, lost=False, repository=5):
        row = {"id": next(_ids), "created_at": stamp(at), "target_url": "https://ci.example.com/1", "sha": commit}
        if self.provider == "gitlab":
            row |= {"name": name, "status": {"failure": "failed"}.get(state, state), "user": {"id": sender}}
            row |= {"stage": "test" if sender == CI else "external"}
            payload = {f"build_{key}": value for key, value in row.items()}
            payload |= {"object_kind": "build", "project_id": repository, "sha": commit, "user": row["user"]}
            message = Message("Job Hook", payload)
        else:
            row |= {"context": name, "state": state, "description": f"{name} said {state}"}
            where = {"id": repository, "full_name": "acme/app"}
            message = Message("status", row | {"repository": where, "sender": {"id": sender}})
        if repository == 5:
            self.results.insert(0, row | {"creator": {"id": sender}, "author": {"id": sender}})
        message.result = None if lost else self.source.deliver(message)
        return message

    def review_lines(self, pull, *places, sender=FIRST, approve=False, lost=False):
        """A review with a comment at each (path, line, body)."""
        for path, line, body in places:
            row = {"id": next(_ids), "user": {"id": sender}, "path": path, "body": body, "line": line, "position": line}
            self.line_comments.append(row | {"commit_id": pull.head, "review": len(pull.reviews)})
            if self.provider == "gitlab":
                note = pull.maker.comment(body, sender=sender)
                position = {"new_path": path, "new_line": line, "head_sha": pull.head}
                note.payload["object_attributes"] |= {"position": position, "discussion_id": f"{path}{line}"}
                pull.send(note)
        review = pull.review(sender, approve, lost=True)
        review.listed |= {"id": len(pull.reviews) - 1, "comments_count": len(places), "commit_id": pull.head}
        return pull.send(review, lost)

    def say_unheard(self, text, at=None, sender=FIRST, **more):
        user = {"id": sender}
        self.comments.append(
            {"id": next(_ids), "user": user, "author": user, "body": text, "created_at": stamp(at)} | more
        )

    def written(self, ending):
        return [call.json for call in self.api.calls if call.path.endswith(ending)]

    def unheard_of(self, issue, head=A, title=None):
        """A pull request whose opening reached nobody."""
        number, maker = 12 + len(self.pulls), self.kind(title or self.team.row(issue).identifier)
        maker.url = maker.url.removesuffix("12") + str(number)
        self.pulls[number] = Pull(self.source, maker, issue, head)
        return self.pulls[number]

    def _write(self, handler):
        sent = self.api.calls[-1].json
        if merging := re.search(r"/(\d+)/merge$", handler.path):
            return reply(handler, *self._merge(self.pulls[int(merging[1])], sent))
        if re.search("/(pulls|merge_requests)$", handler.path) and not self.replies:
            branch = sent.get("head") or sent["source_branch"]
            if any(pull.maker.branch == branch for pull in self.pulls.values()):
                return reply(handler, 422 if self.provider == "github" else 409, {"message": "It exists."})
            pull = self.unheard_of(None, title=sent["title"])
            pull.maker.branch, pull.maker.target = branch, sent.get("base") or sent["target_branch"]
            return reply(handler, 201, self._listed(pull, BATON))
        return super()._write(handler)

    def _merge(self, pull, sent):
        if self.before_merge:
            self.before_merge()
        if self.merge_replies:
            return self.merge_replies.pop(0)
        if sent.get("head_commit_id" if self.provider == "gitea" else "sha", pull.head) != pull.head:
            return 409, {"message": "Head branch was modified."}
        self.merges.append(pull.head)
        pull.maker.state = "merged"
        return 200, {}

    def _listed(self, pull, opener=PUSHER):
        shown = pull.maker.as_read(pull.head) | pull.more | {"user": {"id": opener}, "author": {"id": opener}}
        if self.provider == "gitlab":
            refs = {"base_sha": "0" * 40, "start_sha": "0" * 40, "head_sha": pull.head}
            pipeline = {"id": 1, "sha": pull.head, "project_id": 5}
            more = {"changes_count": str(len(self.files)), "diff_refs": refs, "head_pipeline": pipeline}
            return more | shown | {"web_url": pull.maker.url}
        return shown

    def _read(self, handler):
        url = urlsplit(handler.path)
        if self.broken and re.search(self.broken, url.path):
            return reply(handler, 502)
        if url.path.endswith(".diff"):
            handler.send_response(200), handler.end_headers()
            diff = "".join(f"diff --git a/{a} b/{b}\n--- a/{a}\n+++ b/{b}\n{HUNK}" for a, b in self.files)
            return handler.wfile.write(diff.encode())
        if found := re.search(r"/(?:pulls|merge_requests)/(\d+)$", url.path):
            return reply(handler, 200, self._listed(self.pulls[int(found[1])]))
        if re.search("/(app|5|acme%2Fapp)$", url.path):
            return reply(handler, 200, {"default_branch": "trunk"})
        rows = self._rows(url.path)
        if rows is None:
            return super()._read(handler)
        page, size = int(parse_qs(url.query).get("page", [1])[0]), 50 if self.provider == "gitea" else 100
        rows = rows[(page - 1) * size : page * size]
        return reply(handler, 200, {"check_runs": rows} if url.path.endswith("check-runs") else rows)

    def _rows(self, path):
        if found := re.search(r"/commits/(\w+)/statuses$", path):
            return [row for row in self.results if row["sha"] == found[1]]
        if found := re.search(r"/reviews/(\d+)/comments$", path):
            return [row for row in self.line_comments if row["review"] == int(found[1])]
        if re.search(r"/issues/\d+/comments$|/notes$", path):
            return self.comments
        heads = [pull.head for pull in self.pulls.values()]
        listed = [self._listed(pull) for pull in self.pulls.values() if pull.maker.state == "open"]
        return {
            "files": [{"filename": b, "previous_filename": a, "changes": 2, "patch": HUNK} for a, b in self.files],
            "diffs": [{"old_path": a, "new_path": b, "diff": HUNK} for a, b in self.files],
            "comments": self.line_comments,
            "jobs": [row for row in self.results if row.get("stage") == "test" and row["sha"] in heads],
            "bridges": [],
            "check-runs": [],
            "pulls": listed,
            "merge_requests": listed,
        }.get(path.rpartition("/")[2])


def submit_again(pull, **fields):
    ok(pull.source.team.dev.run().submit(pull.issue, **fields))
    run_jobs()


def where(team, issue):
    """The status, or under review the pending stage's type."""
    found = team.read(issue)
    return found["executionState"]["currentStageType"] if found["status"] == "in_review" else found["status"]


def flag_of(team, issue):
    """Its cause, if the issue is in the admin's inbox for it."""
    found = team.read(issue)["flag"]
    assert not found or issue in team.admin.inbox()
    return found and found["cause"]


def last_comment(team, issue):
    return team.admin.get(f"/issues/{issue}/comments?order=desc")[0]
