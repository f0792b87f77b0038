import json
import subprocess
import sys

from django.db import connection

from reviews.models import Issue
from reviews.models.subscriptions import OutgoingDelivery

SCRIPT = """
import json, sys
sys.modules["tracker"] = sys.modules["rest_framework"] = None  # importing either now fails
import django
from django.conf import settings

database, company_id = json.load(sys.stdin)
settings.configure(
    INSTALLED_APPS=[
        *(f"django.contrib.{name}" for name in ("auth", "contenttypes", "postgres")),
        "procrastinate.contrib.django",
        "reviews",
    ],
    AUTH_USER_MODEL="reviews.Person",
    DATABASES={"default": database | {"ENGINE": "django.db.backends.postgresql"}},
    SECRET_KEY="any",
)
django.setup()

from django.core import checks
from reviews.actions.issues import create_issue, update_issue
from reviews.actors import Actor
from reviews.models import Company

company = Company.objects.get(id=company_id)
admin = Actor.for_person(company.memberships.get().user)
update_issue(admin, create_issue(admin, company, {"title": "Alone"}).issue, {"status": "done"}, comment="Done")
print(*(warning.id for warning in checks.run_checks()))
"""


def test_the_domain_runs_without_the_tracker_on_djangos_own_backend(racing_team):
    team = racing_team
    team.admin.post(f"{team.url}/webhook-subscriptions", url="https://receiver.example/hook")
    database = {name: connection.settings_dict[name] for name in ("NAME", "HOST", "PORT", "USER", "PASSWORD")}
    given = json.dumps([database, str(team.company.id)])
    warnings = subprocess.check_output([sys.executable, "-c", SCRIPT], input=given, text=True)
    issue = Issue.objects.get()
    assert (issue.status, issue.comments.get().body) == ("done", "Done")
    assert OutgoingDelivery.objects.filter(event__action="issue.completed").exists()
    assert "reviews.W001" in warnings.split()
