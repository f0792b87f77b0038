"""A search reads its own company's rows, and no others."""

import json

import pytest
from django.db import connection

from reviews.models import Comment, Issue
from reviews.queries.search import search
from tests.cast import Team, ok
from tests.migrating import migrate_again


def rows_read(plan):
    """The most that any step of a plan has looked at."""
    own = sum(plan.get(key, 0) for key in ("Actual Rows", "Rows Removed by Filter", "Rows Removed by Index Recheck"))
    return max([own * plan["Actual Loops"], *map(rows_read, plan.get("Plans", []))])


def found(team, text):
    return [row["id"] for row in team.admin.get(f"{team.url}/issues?q={text}")]


def test_no_search_looks_at_another_companys_comments(team):
    theirs, ours = Team().issue(), team.issue()
    Comment.objects.bulk_create(Comment(issue_id=theirs, body=f"The cache is stale {n}") for n in range(3000))
    ok(team.admin.say(ours, "The cache is stale"))
    with connection.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('comment_words'); ANALYZE reviews_comment")
    for text in ("-flaky", "cache", '"cache is stale"', "flaky or stale", "-the"):
        rows = search(Issue.objects.filter(company=team.company), text)
        assert [str(row.id) for row in rows] == ([] if text == "-the" else [ours])
        assert rows_read(json.loads(rows.explain(analyze=True, format="json"))[0]["Plan"]) < 100, text


@pytest.mark.parametrize("text", ["the", "%21%21", "-"])
def test_text_with_no_words_finds_nothing(team, text):
    team.issue()
    assert found(team, text) == []


def test_the_companys_own_id_is_not_one_of_its_words(team):
    team.issue()
    assert found(team, team.company.id) == []


def test_comments_of_an_earlier_release_are_found(team):
    issue = team.issue()
    ok(team.admin.say(issue, "Rounding is wrong"))
    # An update in a full page leaves the old row behind for a new index to read.
    Comment.objects.bulk_create(Comment(issue_id=issue, body=f"The cache is stale {n}") for n in range(500))
    migrate_again("0015")
    assert found(team, "rounding") == [issue]
