"""One adapter for each kind of source."""

from tracker.webhooks.providers.base import Forge, Provider
from tracker.webhooks.providers.gitea import Gitea
from tracker.webhooks.providers.github import GitHub
from tracker.webhooks.providers.gitlab import GitLab
from tracker.webhooks.providers.standard import Standard

FORGES: dict[str, Forge] = {"github": GitHub(), "gitlab": GitLab(), "gitea": Gitea()}
PROVIDERS: dict[str, Provider] = {**FORGES, "standard": Standard()}
