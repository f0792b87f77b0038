from django.urls import path

from tracker.admin.account import joining, resetting, sign_on
from tracker.admin.account.shared import public

app_name = "account"
# A token travels in the query, which no log holds.
urlpatterns = [
    path("join/", public(joining.join_view), name="join"),
    path("forgot/", public(resetting.forgot_view), name="forgot"),
    path("reset/", public(resetting.reset_view), name="reset"),
    path("sso/", public(sign_on.start_view), name="sso"),
    path("sso/connect/", public(sign_on.connect_view), name="connect"),
    path("sso/callback/", public(sign_on.callback_view), name="callback"),
]
