"""Sources of webhooks, what they delivered, and the pull requests that they speak of."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.db.encryption import EncryptedTextField
from reviews.models.base import REFERENCE, Record, exactly_one, text_list
from reviews.models.issues import Issue, Status
from reviews.models.people import Agent, Company, Person
from reviews.models.signing import Signing
from reviews.models.stages import Decision
from reviews.principals import PrincipalPair

EXTERNAL_ID_LENGTH = 200


def sender_label(id: str, login: str) -> str:
    return f"{login} ({id})" if login else id


class WebhookSource(Signing):
    class Provider(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea or Forgejo"
        STANDARD = "standard", "Standard Webhooks"

    company = models.ForeignKey(Company, models.PROTECT, related_name="webhook_sources")
    provider = models.CharField(max_length=10, choices=Provider)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    enabled = models.BooleanField(default=True)
    # With these, Baton answers on pull requests. The token goes to this address and to none that a payload names.
    forge_url = models.TextField(blank=True)
    forge_token = EncryptedTextField(blank=True)
    # A GitHub App's id and private key, in place of the token.
    app_id = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    app_key = EncryptedTextField(blank=True)
    # A forge issue to which a mapped person gives this label becomes an issue.
    issue_label = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    # What calls with this token have shown: when the forge takes the next one, and where the token may read.
    paused_until = models.DateTimeField(null=True, blank=True)
    readable_repositories = ArrayField(models.TextField(), default=list, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> str:
        return f"/webhooks/{self.id}"

    @property
    def can_answer(self) -> bool:
        return self.enabled and bool(self.forge_token or self.app_key)


class ForgeIdentity(Record):
    """Who a sender is in Baton."""

    source = models.ForeignKey(WebhookSource, models.CASCADE, related_name="identities", db_index=False)
    external_id = models.CharField(max_length=EXTERNAL_ID_LENGTH)
    # As the sender last gave it. It is only shown, since a name can pass to someone else.
    login = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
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
        return sender_label(self.external_id, self.login)


class ForgeThread(Record):
    """A pull request, merge request or forge issue. It has one row in a company, so it links to at most one issue."""

    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        MERGED = "merged"

    company = models.ForeignKey(Company, **REFERENCE)
    key = models.TextField()
    url = models.TextField()
    former_keys = ArrayField(models.TextField(), default=list, blank=True)  # under its repository's earlier names
    renamed_at = models.DateTimeField(null=True, blank=True)
    issue = models.ForeignKey(Issue, models.PROTECT, null=True, blank=True, related_name="links")
    linked_at = models.DateTimeField(null=True, blank=True)
    links_itself = models.BooleanField(default=True)  # until somebody unlinks it
    # It was linked by hand, opened by a mapped sender, or comes from a branch of the repository itself.
    trusted = models.BooleanField(default=False)

    # From the latest delivery about it.
    source = models.ForeignKey(WebhookSource, models.SET_NULL, null=True, blank=True, related_name="threads")
    repository = models.TextField(blank=True)  # as the forge's API names it
    repository_id = models.TextField(blank=True)  # the forge's own, which outlives a rename
    branch = models.TextField(blank=True)
    source_repository = models.TextField(blank=True)  # GitLab's id for the project that has the branch
    seen_at = models.DateTimeField(db_default=Now())

    # As of `described_at` by the forge's clock. The other two times are by Baton's.
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    target = models.TextField(blank=True)
    described_at = models.DateTimeField(null=True, blank=True)
    retargeted_at = models.DateTimeField(null=True, blank=True)
    reconciled_at = models.DateTimeField(null=True, blank=True)
    # The state that its issue has been told of, and the commit at which it was merged.
    applied_state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    merged_head = models.CharField(max_length=64, blank=True)
    unmergeable_since = models.DateTimeField(null=True, blank=True)
    # The forge's ids of whoever opened it or pushed to it, mapped or not.
    pusher_ids = text_list()
    base = models.CharField(max_length=64, blank=True)  # the commit that its diff starts from, when it was last read
    change_error = models.TextField(blank=True)  # why its change could not be read

    # The three parts of `reviews.forges.heads.Head`, and when by Baton's clock a push last moved it.
    head = models.CharField(max_length=64, blank=True)
    pushed_at = models.DateTimeField(null=True, blank=True)
    moves = models.JSONField(default=list, blank=True)
    moved_at = models.DateTimeField(null=True, blank=True)
    pusher = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    pusher_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    push_was_lost = models.BooleanField(default=False)  # the head was read from the forge, so its pusher is unknown
    pipelines = models.JSONField(default=list, blank=True)  # of the head, each a `reviews.forges.events.Pipeline`
    told_head = models.CharField(max_length=64, blank=True)  # the released name of `applied_head`

    # The commit status that the forge last accepted, and why it refused a later one.
    shown_status = models.JSONField(null=True, blank=True)
    status_error = models.TextField(blank=True)

    # Of a forge issue: the issue that its label made of it, which outlasts the link, and the forge's id for it.
    taken_as = models.ForeignKey(Issue, models.PROTECT, null=True, blank=True, related_name="+")
    forge_id = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    last_labels = models.JSONField(null=True, blank=True)  # see reviews/forges/label_history.py
    # The completion of that issue for which it has been closed, or why it could not be.
    closed_for = models.DateTimeField(null=True, blank=True)
    close_error = models.TextField(blank=True)

    class Meta:
        verbose_name = "pull request"
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="thread_once")]
        indexes = [
            models.Index(fields=["company", "head"], name="thread_by_head"),
            models.Index(fields=["company", "repository_id"], name="thread_by_repository"),
            models.Index(fields=["source"], condition=Q(state="open", issue__isnull=False), name="thread_open"),
            models.Index(fields=["company"], condition=~Q(close_error=""), name="thread_not_closed"),
        ]

    def __str__(self) -> str:
        return self.url

    @property
    def closes_when_done(self) -> bool:
        return self.taken_as_id is not None and self.taken_as_id == self.issue_id

    @property
    def why_not_closed(self) -> str:
        is_due = self.close_error and self.closes_when_done and self.issue and self.issue.status == Status.DONE
        return self.close_error if is_due else ""

    @property
    def applied_head(self) -> str:
        """The last head that was applied to its issue. It lags while the issue is closed or on hold."""
        return self.told_head

    @applied_head.setter
    def applied_head(self, commit: str) -> None:
        self.told_head = commit


class MergeGroup(Record):
    """A commit of GitHub's merge queue: one pull request, merged into `base`."""

    class State(models.TextChoices):
        QUEUED = "queued"
        MERGED = "merged"
        DROPPED = "dropped"

    thread = models.ForeignKey(ForgeThread, models.CASCADE, related_name="merge_groups", db_index=False)
    commit = models.CharField(max_length=64)
    base = models.CharField(max_length=64, blank=True)  # the target branch's tip, or the commit ahead in the queue
    head = models.CharField(max_length=64, blank=True)  # the pull request's, when it was queued
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    shown_status = models.JSONField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "commit"], name="merge_group_once")]
        indexes = [
            models.Index(fields=["commit"], name="merge_group_by_commit"),
            models.Index(fields=["thread"], condition=Q(state="queued"), name="merge_group_queued"),
        ]

    def __str__(self) -> str:
        return self.commit


class RemarkReceipt(models.Model):
    """What has been done about one comment or review. It outlives deliveries, so a repeat is known at any age."""

    id = models.UUIDField(primary_key=True)  # a digest of the company, the thread and the forge's id for the remark
    first_seen_at = models.DateTimeField()
    stored = models.BooleanField(default=False)
    decided = models.BooleanField(default=False)
    answered = models.BooleanField(default=False)

    # For a verdict that counted, or an approval that repeated one: who gave it, how and when, and looking at what.
    decision = models.ForeignKey(Decision, models.PROTECT, null=True, blank=True, related_name="receipts")
    sender = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    by_button = models.BooleanField(default=False)
    thread = models.ForeignKey(ForgeThread, models.SET_NULL, null=True, blank=True, related_name="receipts")
    commit = models.CharField(max_length=64, blank=True)
    written_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return str(self.id)


class Retraction(Record):
    """A reviewer has taken back, from outside Baton, whatever they had approved of an issue by some time."""

    issue = models.ForeignKey(Issue, **REFERENCE)
    reviewer = models.TextField()  # the id of an agent or a person, or `sender:` and the forge's id
    up_to = models.DateTimeField()
    withdrew_at = models.DateTimeField(null=True, blank=True)  # when that last emptied a seat

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "reviewer"], name="retraction_once")]

    def __str__(self) -> str:
        return self.reviewer


class IncomingDelivery(Record):
    """An authentic request, stored before it was answered. Its signature headers are not kept."""

    class Result(models.TextChoices):
        WAITING = "waiting"
        DECIDED = "decided"
        WITHDRAWN = "withdrawn"
        COMMENTED = "commented"
        REVISED = "revised"
        RETARGETED = "retargeted"
        LINKED = "linked"
        CREATED = "created"
        NOTED = "noted"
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
    sender_login = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    issue = models.ForeignKey(Issue, null=True, blank=True, **REFERENCE)
    processed_at = models.DateTimeField(null=True, blank=True)  # null while it waits, as it does again for a replay
    reply_error = models.TextField(blank=True)
    # While it waits for this pull request to be read from the forge, later deliveries go ahead of it.
    held_for = models.ForeignKey(ForgeThread, models.SET_NULL, null=True, blank=True, related_name="held_deliveries")
    held_at = models.DateTimeField(null=True, blank=True)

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
