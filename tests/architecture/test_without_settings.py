import subprocess
import sys

from tests.live import clean_environment

SCRIPT = """
import tracker.jobs
from tracker.webhooks.providers import provider_named

print(*(type(provider_named(name)).__name__ for name in ("github", "gitlab", "gitea", "standard")))
"""


def test_a_program_can_use_the_webhook_adapters_without_setting_django_up():
    names = subprocess.check_output([sys.executable, "-c", SCRIPT], env=clean_environment(), text=True)
    assert names.split() == ["GitHub", "GitLab", "Gitea", "Standard"]
