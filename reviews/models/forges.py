"""Sources of webhooks, what they delivered, and the pull requests that they speak of."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.encryption import EncryptedTextField
from reviews.models.base import REFERENCE, Record, exactly_one
from reviews.models.issues import Issue
from reviews.models.people import Agent, Company, Person
from reviews.principals import PrincipalPair

EXTERNAL_ID_LENGTH = 200


class WebhookSource(Record):
    class Provider(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea or Forgejo"
        STANDARD = "standard", "Standard Webhooks"

    company = models.ForeignKey(Company, models.PROTECT, related_name="webhook_sources")
    provider = models.CharField(max_length=10, choices=Provider)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    enabled = models.BooleanField(default=True)
    secret = EncryptedTextField()
    previous_secret = EncryptedTextField(blank=True)
    previous_secret_expires_at = models.DateTimeField(null=True, blank=True)
    # With these, Baton answers on pull requests. The token goes to this address and to none that a payload names.
    forge_url = models.TextField(blank=True)
    forge_token = EncryptedTextField(blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> str:
        return f"/webhooks/{self.id}"

    @property
    def can_answer(self) -> bool:
        return self.enabled and bool(self.forge_token)


class ForgeIdentity(Record):
    """Who a sender is in Baton."""

    source = models.ForeignKey(WebhookSource, models.CASCADE, related_name="identities", db_index=False)
    external_id = models.CharField(max_length=EXTERNAL_ID_LENGTH)
    owner_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    owner_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)

    owner = PrincipalPair()

    class Meta:
        verbose_name = "identity"
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["source", "external_id"], name="identity_once"),
            models.CheckConstraint(condition=exactly_one("owner"), name="identity_has_one_owner"),
        ]

    def __str__(self) -> str:
        return self.external_id


class ForgeThread(Record):
    """A pull request, merge request or forge issue. It has one row in a company, so it links to at most one issue."""

    company = models.ForeignKey(Company, **REFERENCE)
    key = models.TextField()
    url = models.TextField()
    issue = models.ForeignKey(Issue, models.PROTECT, null=True, blank=True, related_name="links")
    linked_at = models.DateTimeField(null=True, blank=True)
    links_itself = models.BooleanField(default=True)  # until somebody unlinks it

    # From the latest delivery about it.
    source = models.ForeignKey(WebhookSource, models.SET_NULL, null=True, blank=True, related_name="threads")
    repository = models.TextField(blank=True)
    seen_at = models.DateTimeField(db_default=Now())

    # The three parts of `reviews.forges.heads.Head`, and when by Baton's clock a push last moved it.
    head = models.CharField(max_length=64, blank=True)
    pushed_at = models.DateTimeField(null=True, blank=True)
    moves = models.JSONField(default=list, blank=True)
    moved_at = models.DateTimeField(null=True, blank=True)
    pusher = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    # The last head that its issue was told of. It lags while the issue is closed or on hold.
    told_head = models.CharField(max_length=64, blank=True)

    # The commit status that the forge last accepted, and why it refused a later one.
    shown_status = models.JSONField(null=True, blank=True)
    status_error = models.TextField(blank=True)

    class Meta:
        verbose_name = "pull request"
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="thread_once")]

    def __str__(self) -> str:
        return self.url


class RemarkReceipt(models.Model):
    """What has been done about one comment or review. It outlives deliveries, so a repeat is known at any age."""

    id = models.UUIDField(primary_key=True)  # a digest of the company, the thread and the forge's id for the remark
    first_seen_at = models.DateTimeField()
    stored = models.BooleanField(default=False)
    decided = models.BooleanField(default=False)
    answered = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.id)


class IncomingDelivery(Record):
    """An authentic request, stored before it was answered. Its signature headers are not kept."""

    class Result(models.TextChoices):
        WAITING = "waiting"
        DECIDED = "decided"
        COMMENTED = "commented"
        REVISED = "revised"
        LINKED = "linked"
        PING = "ping"
        IGNORED = "ignored"
        DUPLICATE = "duplicate"
        BOT = "bot"
        UNMAPPED = "unmapped"
        UNLINKED = "unlinked"
        STALE = "stale"
        NEAR_MISS = "near_miss"
        NOT_A_DECIDER = "not_a_decider"
        FENCED = "fenced"
        REFUSED = "refused"
        MALFORMED = "malformed"
        FAILED = "failed"

    source = models.ForeignKey(WebhookSource, models.CASCADE, related_name="deliveries", db_index=False)
    event = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    external_id = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    body = models.BinaryField()

    result = models.CharField(max_length=20, choices=Result, default=Result.WAITING)
    detail = models.TextField(blank=True)
    sender = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    issue = models.ForeignKey(Issue, null=True, blank=True, **REFERENCE)
    processed_at = models.DateTimeField(null=True, blank=True)  # null while it waits, as it does again for a replay
    reply_error = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "incoming deliveries"
        indexes = [
            models.Index(fields=["source", "created_at"], name="incoming_by_source"),
            models.Index(fields=["source", "created_at"], condition=Q(processed_at=None), name="incoming_waiting"),
            models.Index(
                fields=["source", "created_at"], condition=Q(result__in=["failed", "malformed"]), name="incoming_failed"
            ),
            models.Index(fields=["created_at"], name="incoming_by_age"),
        ]

    def __str__(self) -> str:
        return f"{self.event or 'delivery'} {self.external_id}"
