from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def sign_on_name() -> str:
    """Nothing while single sign-on is off."""
    return settings.BATON_OIDC_NAME if settings.BATON_OIDC_ISSUER else ""
