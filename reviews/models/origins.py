"""Where an issue came from, so that it never comes twice."""

from uuid import UUID, uuid5

from django.contrib.postgres.fields import ArrayField
from django.db import models

from reviews import limits
from reviews.models.base import REFERENCE
from reviews.models.issues import Issue
from reviews.models.people import Company

# The key of an issue that began in Baton is this and its id.
OWN_KEY = "baton:"
# An imported comment's `client_request_id` is this and a digest of its key.
COMMENT_MARK = "imported:"


def imported_comment_id(issue_id: UUID, mark: str) -> UUID:
    return uuid5(issue_id, mark)


class Origin(models.Model):
    issue = models.OneToOneField(Issue, models.PROTECT, primary_key=True, related_name="origin")
    company = models.ForeignKey(Company, **REFERENCE)
    # For an issue of a forge, its web address in lower case, so that an import and a label find the same one.
    key = models.CharField(max_length=limits.ORIGIN_KEY_LENGTH)
    url = models.CharField(max_length=limits.URL_LENGTH, blank=True)
    # What the last import brought; see reviews/imports/merging.py. Empty if the issue came in another way.
    brought = models.JSONField(default=dict, blank=True)
    # An import records one event for many issues. These are the ones that tell of this issue.
    event_ids = ArrayField(models.BigIntegerField(), default=list, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="origin_once")]
