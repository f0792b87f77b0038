"""Where an issue came from, so that it never comes twice."""

from django.db import models

from reviews import limits
from reviews.models.base import REFERENCE
from reviews.models.issues import Issue
from reviews.models.people import Company


class Origin(models.Model):
    issue = models.OneToOneField(Issue, models.PROTECT, primary_key=True, related_name="origin")
    company = models.ForeignKey(Company, **REFERENCE)
    # For an issue of a forge, its web address in lower case, so that an import and a label find the same one.
    key = models.CharField(max_length=limits.ORIGIN_KEY_LENGTH)
    url = models.CharField(max_length=limits.URL_LENGTH, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="origin_once")]
