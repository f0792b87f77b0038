"""Searching by words. The indexes hold each row's company as one more word, so no search reads another's rows.

They do not hold the order of words. For a phrase or a path they give the rows that have its parts, which are then read.
"""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.contrib.postgres.search import SearchQuery
from django.db.models import BooleanField, Exists, Expression, F, Func, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Left

from reviews import limits
from reviews.grammar.vocabulary import plain
from reviews.models import Comment, Company, Issue, IssueWords
from reviews.models.base import text_list, with_company_word
from reviews.models.comments import COMMENT_TEXT, COMMENT_WORDS
from reviews.queries.search_terms import Term, read_search

_ISSUE_TEXTS = (F("issue__title"), Left("issue__description", limits.SEARCHED_TEXT_LENGTH))


def search(issues: QuerySet[Issue], text: str, company_ids: Collection[UUID] | None = None) -> QuerySet[Issue]:
    """Those with this identifier, or with these words in their title and description or in a comment.

    It saves a query to say which companies the issues are in.
    """
    company_ids = _companies_with(issues, "company") if company_ids is None else company_ids
    wanted = read_search(text)
    described = IssueWords.objects.filter(_says(_ISSUE_TEXTS, wanted, company_ids))
    discussed = _comments_saying(Comment.objects.all(), wanted, company_ids)
    identified = Issue.objects.filter(identifier=plain(text).strip().upper()).values("id")
    return issues.filter(id__in=described.values("issue_id").union(discussed.values("issue_id"), identified))


def search_comments(
    comments: QuerySet[Comment], text: str, company_ids: Collection[UUID] | None = None
) -> QuerySet[Comment]:
    company_ids = _companies_with(comments, "issue__company") if company_ids is None else company_ids
    return _comments_saying(comments, read_search(text), company_ids)


def _comments_saying(
    comments: QuerySet[Comment], wanted: list[list[Term]], company_ids: Collection[UUID]
) -> QuerySet[Comment]:
    return comments.alias(words=with_company_word(COMMENT_WORDS)).filter(_says([COMMENT_TEXT], wanted, company_ids))


def _companies_with(rows: QuerySet[Issue] | QuerySet[Comment], path: str) -> list[UUID]:
    return list(Company.objects.filter(Exists(rows.filter(**{path: OuterRef("pk")}))).values_list("id", flat=True))


def _says(texts: Sequence[F | Expression], wanted: list[list[Term]], company_ids: Collection[UUID]) -> Q:
    companies = " | ".join(f"' {id}'" for id in company_ids)
    says = Q(pk__in=[])
    for terms in wanted:
        lexemes = " & ".join(f"({query})" for query in [companies, *map(_lexemes, terms)] if query)
        says |= Q(*(_holds(texts, term) for term in terms if not term.is_settled_by_index), words=_Lexemes(lexemes))
    return Q(says, company_id__in=company_ids)


def _lexemes(term: Term) -> str:
    """What the index can tell of a term. A lexeme has no punctuation, so it needs no escaping."""
    query = " | ".join(" & ".join(f"'{lexeme}'" for lexeme in each.lexemes) for each in term.spellings if each.lexemes)
    if term.is_excluded:
        return f"!({query})" if term.is_settled_by_index else ""
    return query


def _holds(texts: Sequence[F | Expression], term: Term) -> Q:
    strings = Value([each.string for each in term.spellings], text_list())
    phrases = Value([each.spaced for each in term.spellings if each.is_stemmed], text_list())
    holds = Q()
    for text in texts:
        holds |= Q(Func(text, strings, phrases, function="reviews_holds", output_field=BooleanField()))
    return ~holds if term.is_excluded else holds


class _Lexemes(SearchQuery):
    template = "%(expressions)s::tsquery"
