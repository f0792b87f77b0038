import pytest
from django.core.exceptions import ImproperlyConfigured

from reviews.db.encryption import EncryptedTextField

field = EncryptedTextField()


def test_text_is_unreadable_at_rest_and_blank_stays_blank():
    stored = field.get_prep_value("whsec_abcdef")
    assert "abcdef" not in stored
    assert field.from_db_value(stored) == "whsec_abcdef"
    assert field.get_prep_value("") == field.from_db_value("") == ""


def test_an_old_key_works_only_while_it_is_a_fallback(settings):
    settings.SECRET_KEY = "old"
    stored = field.get_prep_value("token")
    settings.SECRET_KEY = "new"
    with pytest.raises(ImproperlyConfigured, match="another secret key"):
        field.from_db_value(stored)
    settings.SECRET_KEY_FALLBACKS = ["old"]
    assert field.from_db_value(stored) == "token"
