"""The three steps of an import. Each call is one short transaction, and may be repeated.

Each returns results for the first of its entries, as many as it has taken. The caller sends the rest again.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from psycopg.errors import UniqueViolation

from reviews import db
from reviews.actors import Actor
from reviews.core import authority
from reviews.imports import comments, issues, links
from reviews.imports.batch import Batch
from reviews.imports.entries import CommentEntry, IssueEntry, LinkEntry, Result
from reviews.issues.transaction import lock_graph
from reviews.models import Company, Status
from reviews.refusals import Code, Refusal, invalid


@contextmanager
def _importing(actor: Actor, company: Company, dry_run: bool, *, changes_graph: bool = False) -> Iterator[Batch]:
    authority.require_writer(actor, company.id)
    with transaction.atomic():
        db.plan_for_growth()
        if not dry_run:
            db.lock_names(f"import:{company.id}")  # so that of two imports, one sees what the other has brought
            if changes_graph:
                lock_graph(company.id)
        yield Batch(actor, company, dry_run)


def import_issues(
    actor: Actor, company: Company, entries: Sequence[IssueEntry], status: str = Status.BACKLOG, dry_run: bool = False
) -> list[Result]:
    """New open issues reach a `status` other than the backlog with their links."""
    if len({entry["key"] for entry in entries}) < len(entries):
        raise invalid("entries", "Two entries have the same key. Send each issue once.")
    try:
        with _importing(actor, company, dry_run) as batch:
            return issues.take(batch, entries, status)
    except IntegrityError as error:
        if isinstance(error.__cause__, UniqueViolation) and error.__cause__.diag.constraint_name == "origin_once":
            message = "One of these issues has just come from its forge. Nothing was done. Try again."
            raise Refusal(Code.UNAVAILABLE, message, cause="locked") from None
        raise


def import_comments(
    actor: Actor,
    company: Company,
    entries: Sequence[CommentEntry],
    dry_run: bool = False,
    assumed: Collection[str] = (),
) -> list[Result]:
    with _importing(actor, company, dry_run) as batch:
        return comments.take(batch, entries, set(assumed if dry_run else ()))


def import_links(
    actor: Actor, company: Company, entries: Sequence[LinkEntry], dry_run: bool = False, assumed: Collection[str] = ()
) -> list[Result]:
    with _importing(actor, company, dry_run, changes_graph=True) as batch:
        return links.take(batch, entries, set(assumed if dry_run else ()))
