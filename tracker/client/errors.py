"""What can go wrong on the way to the server. Each error prints as one sentence, with no traceback."""

import click

from tracker.client.text import printable


class ClientError(click.ClickException):
    def format_message(self) -> str:
        return printable(self.message)  # a server's refusal can quote what users wrote


class Unreachable(ClientError):
    """No answer, or one that says to try again. A write may or may not have happened."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(ClientError):
    """The server's final answer."""

    def __init__(self, status: int, code: str, sentence: str, details: object = None, advice: str = "") -> None:
        super().__init__(f"{sentence} ({status} {code})\n{advice}".rstrip())
        self.status, self.code, self.sentence, self.details = status, code, sentence, details

    def with_advice(self, advice: str) -> "Refused":
        return Refused(self.status, self.code, self.sentence, self.details, advice)
