"""Ways into a company other than a password, and what is remembered of those who have left."""

from django.db import models

from reviews import limits
from reviews.models.base import REFERENCE, Record, exactly_one
from reviews.models.forges import EXTERNAL_ID_LENGTH
from reviews.models.people import Agent, Company, Person, Role


class Invitation(Record):
    """It names no login, so whoever holds its link can take none over."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    email = models.EmailField(blank=True)
    invited_by = models.ForeignKey(Person, **REFERENCE)
    expires_at = models.DateTimeField()
    mailed_at = models.DateTimeField(null=True, blank=True)
    mail_failed = models.BooleanField(default=False)
    # When it was accepted or withdrawn.
    closed_at = models.DateTimeField(null=True, blank=True)
    accepted_by = models.ForeignKey(Person, models.PROTECT, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.email or "A link to pass on"


class SingleSignOn(Record):
    """Who a person is to an OpenID Connect provider. Only the issuer and the subject say so, never an address."""

    user = models.ForeignKey(Person, models.PROTECT, related_name="sign_ons", db_index=False)
    issuer = models.TextField()
    subject = models.CharField(max_length=limits.SUBJECT_LENGTH)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="sign_on_once"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_sign_on_for_each_issuer"),
        ]


class FormerIdentity(Record):
    """A leaver's account on a forge. It acts as nobody, but a check that it reports is still the author's own."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    provider = models.CharField(max_length=20)
    external_id = models.CharField(max_length=EXTERNAL_ID_LENGTH)
    owner_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    owner_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)

    class Meta:
        constraints = [models.CheckConstraint(condition=exactly_one("owner"), name="former_identity_has_one_owner")]
