"""Addresses for mail and forges to link to."""

from uuid import UUID

from django.conf import settings


def issue_url(reference: str | UUID) -> str:
    return f"{settings.BATON_PUBLIC_URL}/admin/reviews/issue/{reference}/"


def agent_url(id: UUID) -> str:
    return f"{settings.BATON_PUBLIC_URL}/admin/reviews/agent/{id}/"
