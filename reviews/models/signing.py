"""The secret that one end of a webhook shares with the other."""

from datetime import datetime

from django.db import models

from reviews.db.encryption import EncryptedTextField
from reviews.models.base import Record


class Signing(Record):
    secret = EncryptedTextField()
    previous_secret = EncryptedTextField(blank=True)
    previous_secret_expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def rotate(self, secret: str, old_one_ends: datetime) -> None:
        self.previous_secret, self.secret, self.previous_secret_expires_at = self.secret, secret, old_one_ends

    def old_secret_at(self, moment: datetime) -> str:
        """Empty once its grace is over."""
        end = self.previous_secret_expires_at
        return self.previous_secret if end and end > moment else ""
