"""Searching by words. The indexes hold each row's company as one more word, so no search reads another's rows."""

from collections.abc import Collection
from uuid import UUID

from django.contrib.postgres.search import SearchQuery
from django.db.models import Exists, Func, IntegerField, OuterRef, Q, QuerySet
from django.db.models.lookups import GreaterThan

from reviews.models import Comment, Company, Issue
from reviews.models.base import with_company_word
from reviews.models.comments import COMMENT_WORDS
from reviews.models.issues import ISSUE_WORDS


def search(issues: QuerySet[Issue], text: str, company_ids: Collection[UUID] | None = None) -> QuerySet[Issue]:
    """Those with this identifier, or with these words in their title and description or in a comment.

    It saves a query to say which companies the issues are in.
    """
    company_ids = _companies_with(issues, "company") if company_ids is None else company_ids
    described = Issue.objects.alias(words=with_company_word(ISSUE_WORDS)).filter(_says(text, company_ids)).values("id")
    discussed = search_comments(Comment.objects.all(), text, company_ids).values("issue_id")
    identified = Issue.objects.filter(identifier=text.strip().upper()).values("id")
    return issues.filter(id__in=described.union(discussed, identified))


def search_comments(
    comments: QuerySet[Comment], text: str, company_ids: Collection[UUID] | None = None
) -> QuerySet[Comment]:
    company_ids = _companies_with(comments, "issue__company") if company_ids is None else company_ids
    return comments.alias(words=with_company_word(COMMENT_WORDS)).filter(_says(text, company_ids))


def _companies_with(rows: QuerySet[Issue] | QuerySet[Comment], path: str) -> list[UUID]:
    return list(Company.objects.filter(Exists(rows.filter(**{path: OuterRef("pk")}))).values_list("id", flat=True))


def _says(text: str, company_ids: Collection[UUID]) -> Q:
    words = SearchQuery(text, config="english", search_type="websearch")
    count = Func(words, function="numnode", output_field=IntegerField())  # "the" has none, and would match every row
    return Q(GreaterThan(count, 0), company_id__in=company_ids, words=_InCompanies(company_ids) & words)


class _InCompanies(SearchQuery):
    template = "%(expressions)s::tsquery"

    def __init__(self, company_ids: Collection[UUID]) -> None:
        super().__init__(" | ".join(f"' {id}'" for id in company_ids))
