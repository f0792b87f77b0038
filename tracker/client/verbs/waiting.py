"""Beginning and ending a wait."""

from collections.abc import Sequence

from tracker.client.errors import ClientError
from tracker.client.http import Json, issue_path
from tracker.client.text import one_line
from tracker.client.verbs.reading import Reading


class Waiting(Reading):
    def ask(self, issue: str, text: str, options: Sequence[str] = ()) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/questions", body=text, options=list(options) or None))

    def answer(self, issue: str, text: str, question: str | None = None) -> Json:
        """`question` is an id, and is needed only if several are open."""
        wanted = [
            each for each in self.questions(issue) if (each["id"] == question if question else each["status"] == "open")
        ]
        if not wanted:
            raise ClientError(f"{issue} has no question {question}." if question else f"{issue} has no open question.")
        if len(wanted) > 1:
            listed = "".join(f"\n  {each['id']}  {one_line(each['body'])[:80]}" for each in wanted)
            raise ClientError(f"{issue} has several open questions. Name one by its id:{listed}")
        with self._writer() as writer:
            return dict(writer.post(f"/questions/{wanted[0]['id']}/answer", body=text))

    def retry(self, issue: str) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/retry"))
