"""The words that an issue is found by."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from reviews.models.base import REFERENCE
from reviews.models.issues import Issue
from reviews.models.people import Company


class IssueWords(models.Model):
    """A trigger writes it when the text changes. An index on the issue itself would be made again at every step."""

    issue = models.OneToOneField(Issue, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False)
    company = models.ForeignKey(Company, db_constraint=False, **REFERENCE)
    words = SearchVectorField()  # with the company as one more, as `with_company_word` adds it

    class Meta:
        indexes = [GinIndex(fields=["words"], name="issue_words")]
