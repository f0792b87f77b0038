"""Handing one message to the mail server."""

import logging
from contextlib import suppress
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection

logger = logging.getLogger(__name__)


def hand_over(message: EmailMessage, what: str) -> bool:
    """For one recipient. False if it is refused for good. Logs each failure, and raises one that may pass."""
    server = get_connection()
    try:
        server.open()
        return bool(server.send_messages([message]))
    except (OSError, ValueError) as error:  # smtplib's errors are OSErrors
        if _is_final(error):
            logger.error("Mail %s was refused for good: %r", what, error)
            return False
        logger.warning("Mail %s has not been sent yet: %r", what, error)
        raise
    finally:
        with suppress(OSError):  # a server that fails to say goodbye has the message all the same
            server.close()


def _is_final(error: OSError | ValueError) -> bool:
    """A login, a sender or a certificate that is refused is a setting, which may be mended in time."""
    if isinstance(error, SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    if isinstance(error, SMTPDataError):
        return error.smtp_code >= 500
    return not isinstance(error, OSError)  # an address that cannot be written in a header
