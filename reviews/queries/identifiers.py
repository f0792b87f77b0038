"""Telling an issue's identifier from a word that looks like one, such as UTF-8."""

from reviews.actors import Actor
from reviews.models import Issue
from reviews.queries.issues import IDENTIFIER, visible_issues


def identified(actor: Actor, text: str) -> Issue | None:
    """The issue that a search names. Another company's identifier is a word like any other."""
    if not IDENTIFIER.fullmatch(text):
        return None
    return visible_issues(actor).filter(identifier=text.upper()).only("identifier").first()
