"""A worker's run at one issue: the commands that it launches, their limits, and its log."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tracker.client.http import Json
from tracker.runner.capture import Capture
from tracker.runner.lease import now
from tracker.runner.masking import Masker, secrets_in
from tracker.runner.output import PIPES, Output
from tracker.runner.shipping import LogShipper
from tracker.runner.status import StatusDisplay
from tracker.runner.supervision import TERMINATED, Ending, Run


@dataclass(frozen=True)
class Place:
    path: Path
    # File descriptors for the command to inherit, so that it keeps others out even if its runner dies.
    locks: tuple[int, ...] = ()


@dataclass
class Attempt:
    run: Run
    issue: Json
    # What is added to it ends before the run is reported.
    stack: ExitStack
    display: StatusDisplay
    # In seconds.
    timeout: float | None = None
    silence: float | None = None
    sends_logs: bool = True
    secrets: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.secrets += [self.run.runner.agent.token, self.run.client.token, *secrets_in(os.environ)]

    def require_going_on(self) -> None:
        self.run.require_going_on(self.issue)

    def launch(
        self,
        command: Sequence[str],
        place: Place | None,
        *,
        capture: Capture | None = None,
        inherited: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Ending:
        with ExitStack() as stack:
            output = None
            if self.sends_logs or self.silence or capture:
                echoes = stack.enter_context(self.display.echoes(self.issue))
                output = stack.enter_context(closing(Output(echoes, self._shipper, self.secrets, capture)))
                options |= {"on_start": output.follow, **PIPES}
            else:
                options |= {"on_start": partial(self.display.relay, self.issue), **self.display.streams}
            if place:
                options |= {"cwd": place.path, "pass_fds": place.locks}
            watch = partial(self._overrun, now(), output)
            return self.run.supervise(command, self.issue, watch=watch, inherited=inherited, **options)

    def masked(self, text: str) -> str:
        """Fit to send to the server."""
        storable = text.encode(errors="replace").decode().replace("\0", "\N{REPLACEMENT CHARACTER}")
        return Masker(self.secrets).mask(storable, final=True)

    @cached_property
    def _shipper(self) -> LogShipper | None:
        return self.stack.enter_context(closing(LogShipper(self.run.client, self.run.id))) if self.sends_logs else None

    def _overrun(self, began: float, output: Output | None) -> Ending | None:
        if self.timeout and now() - began > self.timeout:
            return Overrun("failed", TERMINATED, f"The command ran out of time, after {self.timeout:g} s.")
        if self.silence and output and output.silent_seconds > self.silence:
            return Overrun("failed", TERMINATED, f"The command printed nothing for {self.silence:g} s.")
        return None


class Overrun(Ending):
    """The runner stopped the command for the command's own fault."""
