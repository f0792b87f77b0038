"""Companies, and the people and agents in them."""

import uuid
from datetime import datetime

from django.contrib.auth.models import AbstractUser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.db.encryption import EncryptedTextField
from reviews.models.base import REFERENCE, Record, dollars, exactly_one
from reviews.principals import Principal, PrincipalPair


class Person(AbstractUser):
    """A login. `is_superuser` marks an instance admin."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    reset_mailed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "people"

    @property
    def principal(self) -> Principal:
        return Principal.user(self.id)


class Company(Record):
    name = models.CharField(max_length=limits.NAME_LENGTH)
    issue_prefix = models.CharField(max_length=10, unique=True)
    default_policy = models.JSONField(null=True, blank=True, encoder=DjangoJSONEncoder)
    review_rules = models.JSONField(default=list, blank=True, encoder=DjangoJSONEncoder)
    workspace_hook_url = models.TextField(blank=True)
    workspace_hook_secret = EncryptedTextField(blank=True)

    class Meta:
        verbose_name_plural = "companies"

    def __str__(self) -> str:
        return self.name


class IssueCounter(models.Model):
    """Kept off the company's row, which every foreign key check reads."""

    company = models.OneToOneField(Company, models.PROTECT, primary_key=True, related_name="+")
    last_number = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.last_number)


class Role(models.TextChoices):
    ADMIN = "admin"
    MEMBER = "member"
    VIEWER = "viewer"


class Membership(Record):
    company = models.ForeignKey(Company, models.PROTECT, related_name="memberships", db_index=False)
    user = models.ForeignKey(Person, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        verbose_name = "member"
        constraints = [models.UniqueConstraint(fields=["company", "user"], name="member_once")]

    def __str__(self) -> str:
        return self.user.username


# `Agent.is_over_budget` as a filter.
OVER_BUDGET = Q(over_budget_until__isnull=False, over_budget_until__gt=Now())


class Agent(Record):
    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"

    class OnLostRun(models.TextChoices):
        RETRY = "retry"
        CONFIRM = "confirm"

    company = models.ForeignKey(Company, models.PROTECT, related_name="agents", db_index=False)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    url_key = models.CharField(max_length=limits.NAME_LENGTH + 10)
    role = models.CharField(max_length=limits.NAME_LENGTH, default="general")
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    reports_to = models.ForeignKey("self", null=True, blank=True, **REFERENCE)
    on_lost_run = models.CharField(max_length=10, choices=OnLostRun, default=OnLostRun.RETRY)
    daily_budget_usd = dollars()
    daily_budget_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    # The end of the last day on which it reached either; see reviews/costs/budgets.py.
    over_budget_until = models.DateTimeField(null=True, blank=True)
    # A retired agent is paused for good, and is no longer one of the company's.
    retired_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["company", "url_key"], name="agent_url_key_once"),
            models.CheckConstraint(condition=Q(retired_at=None) | Q(status="paused"), name="retired_agent_is_paused"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def principal(self) -> Principal:
        return Principal.agent(self.id)

    def is_over_budget(self, now: datetime) -> bool:
        return self.over_budget_until is not None and self.over_budget_until > now


class ApiKey(Record):
    name = models.CharField(max_length=limits.NAME_LENGTH)
    owner_agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="keys")
    owner_user = models.ForeignKey(Person, models.PROTECT, null=True, blank=True, related_name="keys")
    token_hash = models.BinaryField(unique=True)
    # The start of its token. A key of an earlier release has none until it is next used.
    prefix = models.CharField(max_length=20, blank=True, db_default="")
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    owner = PrincipalPair()

    class Meta:
        verbose_name = "key"
        constraints = [models.CheckConstraint(condition=exactly_one("owner"), name="key_has_one_owner")]

    def __str__(self) -> str:
        return self.name
