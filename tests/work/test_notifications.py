"""A busy server gathers its notifications, and loses none by it."""

import subprocess
import sys
import threading
from queue import SimpleQueue

from django.db import OperationalError

from reviews.core.notifications import Batcher


def test_topics_that_arrive_during_one_notification_share_the_next():
    sent, may_return = SimpleQueue(), threading.Event()
    batcher = Batcher(lambda topics: (sent.put(topics), may_return.wait(10)))
    batcher.add({"a"})
    assert sent.get(timeout=10) == {"a"}
    for topics in {"a", "b"}, {"b"}, {"c"}:
        batcher.add(topics)
    may_return.set()
    assert sent.get(timeout=10) == {"a", "b", "c"}
    batcher.add({"d"})
    assert sent.get(timeout=10) == {"d"}


def test_a_failure_gets_a_second_try_and_stops_no_later_notification(caplog):
    tried = SimpleQueue()

    def send(topics):
        tried.put(topics)
        if "lost" in topics:
            raise OperationalError("no answer")

    batcher = Batcher(send)
    batcher.add({"lost"})
    assert [tried.get(timeout=10), tried.get(timeout=10)] == [{"lost"}, {"lost"}]
    batcher.add({"later"})
    assert tried.get(timeout=10) == {"later"}
    assert "no answer" in caplog.text


def test_a_process_sends_what_is_due_before_it_exits():
    script = """
import threading
from reviews.core.notifications import Batcher
began = threading.Event()
batcher = Batcher(lambda topics: (print(*topics), began.set()))
batcher.add({"first"})
began.wait()
batcher.add({"last"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["first", "last"]
