import click


class OperatorError(click.ClickException):
    """Something the operator can put right. Commands print it as one line, with no traceback."""


def first_line(error: BaseException) -> str:
    """libpq's messages run over several lines, of which the first names the cause."""
    return str(error).strip().partition("\n")[0]
