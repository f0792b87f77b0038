"""The ASGI application. `baton serve` loads it once and forks its web processes from it."""

import os
from functools import partial

import django
from django.conf import settings
from django.template import engines
from django.urls import reverse

from tracker.server.front import Front
from tracker.server.handlers import Handlers
from tracker.server.waiting import WaitingRoom


def build() -> Front:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracker.settings")
    django.setup(set_prefix=False)
    # These need Django loaded.
    from tracker.api.followers import may_read
    from tracker.server.listener import listen

    # Django would load these on first use, in each process. Loaded now, their memory is shared.
    reverse("admin:index")
    engines.all()

    handlers = Handlers()
    room = WaitingRoom(partial(handlers, replay=True), listen, may_read)
    return Front(handlers, room, threads=settings.BATON_WEB_THREADS)


application = build()
