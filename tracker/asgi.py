"""The ASGI application. `baton serve` loads it once and forks its web processes from it."""

import os
from functools import partial

import django
from django.conf import settings
from django.urls import get_resolver

from tracker.server.front import Front
from tracker.server.handlers import Handlers
from tracker.server.waiting import WaitingRoom

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracker.settings")
django.setup(set_prefix=False)
get_resolver().reverse_dict  # noqa: B018 - imports every view and compiles every route before the fork

from tracker.server.listener import listen  # noqa: E402 - needs the models

handlers = Handlers()
room = WaitingRoom(partial(handlers, replay=True), listen)
application = Front(handlers, room, threads=settings.BATON_WEB_THREADS)
