"""When the sweep last came round, for every server's metrics."""

from django.db import models


class LastSweep(models.Model):
    """There is one row, with this id."""

    ID = 1

    id = models.PositiveSmallIntegerField(primary_key=True, default=ID)
    finished_at = models.DateTimeField()
