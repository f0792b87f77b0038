"""Signature checks. Each compares in constant time, and is false for a header of any odd shape."""

import hmac

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from tracker.webhooks.providers.base import Headers


def is_same(presented: str, expected: str) -> bool:
    return hmac.compare_digest(presented.encode(), expected.encode())


def is_hex_hmac(presented: str, signed: bytes, secret: str, prefix: str = "") -> bool:
    return is_same(presented, prefix + hmac.digest(secret.encode(), signed, "sha256").hex())


def is_standard_webhook(headers: Headers, body: bytes, secret: str) -> bool:
    """Also false when the signed timestamp is more than five minutes from now."""
    try:
        Webhook(secret).verify(body, dict(headers), json_parse=False)
    except (WebhookVerificationError, EmptyWebhookSecretError, ValueError):  # ValueError: the secret is not base64
        return False
    return True
