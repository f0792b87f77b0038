"""One adapter for each kind of source. They load on first use, so a server with no sources does without pydantic."""

from django.utils.module_loading import import_string

from tracker.webhooks.providers.base import Forge, Provider

_ADAPTERS = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea", "standard": "Standard"}


def provider_named(name: str) -> Provider:
    provider: Provider = import_string(f"{__name__}.{name}.{_ADAPTERS[name]}")()
    return provider


def forge_named(name: str) -> Forge:
    forge = provider_named(name)
    assert isinstance(forge, Forge), "only a forge can have a forge token"
    return forge
