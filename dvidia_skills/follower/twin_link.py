"""The twin in this process. Its time passes only with actions, so a replay is exact."""

from collections.abc import Sequence

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine
from dvidia_core.guards.loader import Guards
from dvidia_sim.tasks.arms import ArmSample
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.neighbourhood import Neighbourhood
from dvidia_skills.follower.link import StoppedError


class TwinLink:
    def __init__(self, episode: Episode, guards: Sequence[Guards], speed: float) -> None:
        self._episode, self._guards = episode, guards
        self.adapter = episode.adapter
        self.adapter.limit_speed(speed)
        profiles = episode.cell.profiles
        self._neighbourhood = Neighbourhood([*profiles], guards)
        self._engines = [*map(Engine, (own.by_name for own in guards), profiles.values())]

    def samples(self) -> Sequence[ArmSample]:
        if self._episode.stop_cause:
            raise StoppedError(self._episode.stop_cause)
        return self._episode.samples

    def take(self, action: Floats) -> None:
        episode, first_tick = self._episode, self._episode.ticks
        episode.step(action)
        chunks = self._neighbourhood.joined(episode.traces(first_tick))
        for guards, engine, chunk in zip(self._guards, self._engines, chunks, strict=True):
            for event in engine.update(chunk):
                if event.active and guards.by_name[event.guard].stop:
                    episode.stop(str(event))
        self.samples()

    def close(self) -> None:
        """There is nothing to release."""
