"""Running a team's agents side by side, each as a worker."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from tracker.client.http import Client
from tracker.duties.performing import performer, worktrees_for
from tracker.duties.settings import SettingError
from tracker.runner.attempt import Attempt
from tracker.runner.idleness import Idleness
from tracker.runner.pruning import pruning
from tracker.runner.supervision import Ending, Runner
from tracker.runner.worker import Worker
from tracker.runner.worktrees import Worktrees
from tracker.team.display import TeamDisplay
from tracker.team.file import TeamFile


@dataclass(frozen=True)
class Team:
    file: TeamFile
    worktrees: Worktrees
    performers: dict[str, Callable[[Attempt], Ending]]

    @classmethod
    def prepare(cls, file: TeamFile, names: list[str]) -> "Team":
        """Finds whatever this machine lacks, before the server is touched."""
        try:
            worktrees = worktrees_for(file.root, None, file.team.repository.base, file.team.repository.remote)
        except SettingError as error:
            raise file.mistake(("repository", error.key), error.message) from None
        performers = {}
        for name in names:
            with file.blaming(name):
                performers[name] = performer(file.settings(name), worktrees)
        return cls(file, worktrees, performers)

    def run(self, clients: Mapping[str, Client], shared: Runner, display: TeamDisplay, *, until_idle: bool) -> None:
        """`shared` has what all the agents' runners have in common. An error that ends one worker ends them all."""
        idleness = Idleness(shared.agent, len(self.performers)) if until_idle else None
        workers = [
            self._worker(name, replace(shared, agent=clients[name]), display, idleness) for name in self.performers
        ]
        with (
            display.shown(),
            pruning(self.worktrees, shared.agent, shared.interrupts, at_end=True),
            ThreadPoolExecutor(len(workers)) as pool,
        ):
            running = [pool.submit(worker.work) for worker in workers]
            # With a timeout, since a signal may reach another thread, and only this one can act on it.
            while (state := wait(running, 0.1, FIRST_EXCEPTION)).not_done:
                if any(each.exception() for each in state.done):
                    shared.interrupts.stop()
                    break
            for each in running:
                each.result()

    def _worker(self, name: str, runner: Runner, display: TeamDisplay, idleness: Idleness | None) -> Worker:
        agent = self.file.team.agents[name]
        return Worker(
            runner,
            display.add(name, agent.does, agent.concurrency),
            concurrency=agent.concurrency,
            max_attempts=agent.attempts,
            backoff_seconds=round(agent.backoff),
            until_idle=bool(idleness),
            worktrees=self.worktrees,
            only=[agent.does],
            timeout=agent.timeout,
            silence=agent.silence,
            perform=self.performers[name],
            idleness=idleness,
        )
