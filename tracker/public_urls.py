"""Addresses for mail and forges to link to. None is made from a request's Host header, which its sender chooses."""

from uuid import UUID

from django.conf import settings


def issue_url(reference: str | UUID) -> str:
    return f"{settings.BATON_PUBLIC_URL}/admin/reviews/issue/{reference}/"


def agent_url(id: UUID) -> str:
    return f"{settings.BATON_PUBLIC_URL}/admin/reviews/agent/{id}/"


def invitation_url(token: str) -> str:
    return f"{settings.BATON_PUBLIC_URL}/account/join/?token={token}"


def reset_url(token: str) -> str:
    return f"{settings.BATON_PUBLIC_URL}/account/reset/?token={token}"


def sign_on_callback_url() -> str:
    return f"{settings.BATON_PUBLIC_URL}/account/sso/callback/"
