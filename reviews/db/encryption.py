"""Encryption at rest for the secrets that Baton must read back: signing secrets and forge tokens."""

import base64
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    TextField = models.TextField[str, str]
else:
    TextField = models.TextField


def _cipher() -> MultiFernet:
    """Encrypts with SECRET_KEY, and decrypts with it or any of SECRET_KEY_FALLBACKS."""
    keys = (
        salted_hmac("baton.encryption", "key", secret=secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


class EncryptedTextField(TextField):
    """Plain text in Python, a Fernet token in the database. Only blankness can be filtered on."""

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return _cipher().encrypt(text.encode()).decode() if text else text

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        if not value:
            return value
        try:
            return _cipher().decrypt(value).decode()
        except InvalidToken:
            raise ImproperlyConfigured(
                "A stored secret was encrypted with another secret key. Restore that key, or list it as a fallback."
            ) from None
