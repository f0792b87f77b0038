"""`reviews.db.sql` and `IssueWrite` do what the ORM would, or fail loudly."""

import uuid
from decimal import Decimal

import pytest
from django.db import connection, models, transaction
from django.db.models import F
from django.db.models.signals import post_init
from django.db.transaction import TransactionManagementError
from django.test.utils import CaptureQueriesContext, isolate_apps

from reviews.db import sql
from reviews.db.encryption import EncryptedTextField
from reviews.issues.transaction import begin, lock_issues, writing
from reviews.models import Comment, Company, Issue, Participant
from reviews.queries.stages import stages_of
from tests.cast import ok, refused, stage

FIELDS = {
    "encrypted": (lambda: EncryptedTextField(), "secret"),
    "decimal": (lambda: models.DecimalField(max_digits=5, decimal_places=2), Decimal("1.25")),
    "binary": (lambda: models.BinaryField(), b"\x00\xff"),
    "renamed": (lambda: models.TextField(db_column="other"), "text"),
    "json": (lambda: models.JSONField(), {"a": [1, None]}),
}
DEFAULTS = {
    "false": (lambda: models.BooleanField(db_default=False), False, True),
    "text": (lambda: models.TextField(db_default="new"), "new", "old"),
    "nullable": (lambda: models.IntegerField(db_default=7, null=True), 7, None),
    "json": (lambda: models.JSONField(db_default={"a": 1}), {"a": 1}, []),
}


@pytest.fixture
def model_with(db):
    def make(field):
        meta = type("Meta", (), {"app_label": "reviews"})
        members = {"value": field, "count": models.IntegerField(default=0), "Meta": meta, "__module__": __name__}
        model = type("Probe", (models.Model,), members)
        with connection.schema_editor() as editor:
            editor.create_model(model)
        return model

    with isolate_apps("reviews"):
        yield make


@pytest.mark.parametrize(("field", "value"), FIELDS.values(), ids=FIELDS)
def test_any_field_is_written_and_read_as_the_orm_would(model_with, field, value):
    model = model_with(field())
    inserted, updated = model(value=value), model.objects.create(value=value)
    sql.insert([inserted])
    sql.update(updated, ["value"])
    values = sql.compiled(lambda id: model.objects.filter(id=id).values_list("value"))
    instances = sql.compiled(lambda id: model.objects.filter(id=id))
    for row in (inserted, updated):
        assert model.objects.get(id=row.id).value == values.column(row.id)[0] == instances(row.id)[0].value == value


def test_a_secret_is_never_stored_as_plain_text(team):
    team.company.workspace_hook_secret = "whsec_plain"
    sql.update(team.company, ["workspace_hook_secret"])
    assert "plain" not in sql.rows("SELECT workspace_hook_secret FROM reviews_company")[0][0]
    assert Company.objects.get().workspace_hook_secret == "whsec_plain"


@pytest.mark.parametrize(("field", "default", "other"), DEFAULTS.values(), ids=DEFAULTS)
def test_a_database_default_applies_only_where_no_value_is_given(model_with, field, default, other):
    model = model_with(field())
    rows = [model(), model(value=other), model(), model(value=other)]
    for together in (rows[:1], rows[1:2], rows[2:]):
        sql.insert(together)
    stored = list(model.objects.order_by("id").values_list("value", flat=True))
    assert [row.value for row in rows] == stored == [default, other, default, other]


def test_automatic_times_and_expressions_work(model_with):
    model = model_with(models.DateTimeField(auto_now_add=True))
    sql.insert([row := model(count=1)])
    row.count, first = F("count") + 1, row.value
    sql.update(row, ["count"])
    assert model.objects.filter(count=2, value=first).exists()


def test_a_default_can_be_read_once_its_batch_is_sent(team):
    batch, comment = sql.Batch(), Comment(issue_id=team.issue(), body="Hello", author_agent=team.dev.agent)
    batch.insert([comment])
    batch.send()
    assert comment.created_at == Comment.objects.get().created_at


def test_loading_sends_the_signal_that_somebody_listens_for(team):
    issue, loaded = team.issue(), []

    def listen(instance, **_):
        loaded.append(str(instance.id))

    post_init.connect(listen, sender=Issue)
    try:
        team.read(issue)
    finally:
        post_init.disconnect(listen, sender=Issue)
    assert issue in loaded


def test_a_list_changed_in_place_is_saved(team):
    issue, author = team.issue(), uuid.uuid4()
    with writing(team.admin.actor, team.row(issue)) as write:
        write.issue.author_ids.append(author)
    assert team.row(issue).author_ids == [author]


@pytest.mark.parametrize("real_commits", [False, pytest.param(True, marks=pytest.mark.django_db(transaction=True))])
@pytest.mark.parametrize("forgotten", ["batch", "finish"])
def test_a_transaction_with_a_forgotten_write_does_not_commit(request, real_commits, forgotten):
    team = request.getfixturevalue("racing_team" if real_commits else "team")
    row = team.row(team.issue())

    @transaction.atomic
    def forget():
        Company.objects.update(name="Changed")
        write = begin(team.admin.actor, lock_issues(row.company_id, [row.id])[row.id], row)
        if forgotten == "batch":
            write.batch.update(write.issue, ["title"])
        else:
            write.issue.title = "Lost"

    with pytest.raises(TransactionManagementError, match="never"):
        forget()
    assert Company.objects.get().name != "Changed"
    ok(team.admin.edit(row.id, title="The connection is fit for use"))


def test_a_batch_takes_nothing_once_its_transaction_has_ended(team):
    with writing(team.admin.actor, team.row(team.issue())) as write:
        pass
    with pytest.raises(TransactionManagementError, match="has ended"):
        write.batch.update(write.issue, ["title"])


def test_a_stage_with_no_participants_is_not_skipped(team):
    unsubmitted, pending = team.issue(stage(team.qa)), team.review(stage(team.admin), stage(team.qa))
    Participant.objects.filter(holder_agent=team.qa.agent).delete()
    assert refused(team.dev.run().submit(unsubmitted)) == "no_eligible_participant"
    ok(team.admin.approve(pending))
    assert (team.row(pending).status, team.row(pending).escalated) == ("in_review", True)


def test_a_list_of_ids_may_have_any_length(team):
    ids = [team.row(team.issue()).id for _ in range(3)]
    found = sql.compiled(lambda ids: Issue.objects.filter(sql.among("id", ids)).order_by("number").values_list("id"))
    assert [found.column(ids[:length]) for length in (0, 1, 2, 1)] == [[], ids[:1], ids[:2], ids[:1]]


def test_one_issues_stages_are_read_by_index_though_the_plan_was_made_for_empty_tables(team):
    def rows_scanned():
        return sql.rows("SELECT sum(seq_tup_read) FROM pg_stat_xact_user_tables WHERE relname = 'reviews_participant'")

    issues = [team.row(team.issue(stage(team.qa))) for _ in range(3)]
    before = rows_scanned()
    assert len(stages_of(issues[:1])[issues[0].id].policy) == 1
    assert rows_scanned() == before


def test_the_query_log_has_the_text_of_prepared_statements(db):
    with CaptureQueriesContext(connection) as log:
        sql.rows("SELECT %s::int", [7])
    assert "::int" in log[0]["sql"]
