"""Recording demonstrations on the twin."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_sim.randomization.causes import CellEnsemble, Draw
from dvidia_sim.tasks.actions import ActionLayout, grip_count
from dvidia_sim.tasks.arms import ArmSample, TaskArm
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.observations import IMAGE
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.setpoints import ArmCommand
from dvidia_sim.tasks.task import Observation
from dvidia_sim.tasks.task_cell import GROUPS, Group, TaskCell, profiles_sha256
from dvidia_sim.workers.pool import Pool, in_order
from dvidia_skills.datasets.sidecar import DatasetCamera, EpisodeOrigin, Interface
from dvidia_skills.datasets.writer import Demonstration

_COLLECTING = 1  # It keeps these draws apart from those of a sweep.
_MIN_DISTURBED = 0.03  # so that an arm that stands still is disturbed too
# It is given the episode, and returns its source of actions. None from that abandons the episode.
Demonstrator = Callable[[Episode], Callable[[Observation], Floats | None]]


@dataclass(frozen=True, kw_only=True)
class Collection:
    """How episodes are drawn and recorded.

    Attributes:
        noise: How much the actions are disturbed before they are sent, as a share of their size.
        as_joints: Whether the dataset's actions are the setpoints, whatever the task's are.
    """

    cell: TaskCell
    ensemble: CellEnsemble
    source: str
    group: Group = "training"
    seed: int = 0
    cameras: Sequence[str] = ()
    noise: float = 0.0
    as_joints: bool = False

    def __post_init__(self) -> None:
        self.cell.check_cameras(self.cameras)
        if self.cell.task.claims:
            cause = "always starts from the same state, so there is nothing to learn from it"
            raise InputError(self.cell.task.name, cause, "use the task's -v1 version")
        if self.noise and (self.as_joints or self.cell.control.action == "joint"):
            raise InputError("--noise", "is only for twists and delta poses", "leave it out")

    def interface(self) -> Interface:
        episode = Episode(self.cell, Draw.nominal(self.cell.profiles, 0))
        task, control = episode.task, self.cell.control
        if self.as_joints:
            control = control.model_copy(update={"action": "joint"})
        cameras = {}
        for name in self.cameras:
            settings = self.cell.cameras[name].settings
            cameras[name] = DatasetCamera(
                width=settings.intrinsics.width,
                height=settings.intrinsics.height,
                intrinsics=settings.intrinsics.model_dump(mode="json"),
                link=settings.link,
                link_T_camera=tuple(settings.link_T_camera.tolist()),
            )
        return Interface(
            task=task.name,
            goal=task.goal,
            task_sha256=self.cell.task_sha256,
            embodiment=self.cell.embodiment,
            control=control,
            frame=task.frame,
            observations={key: np.size(value) for key, value in episode.observation().items()},
            actions=ActionLayout(control, episode.arms, task.frame, claims=False).meanings,
            states=state_names(episode.arms),
            sent=sent_names(episode.arms),
            cameras=cameras,
        )

    def record(self, number: int, demonstrator: Demonstrator) -> Demonstration | None:
        """Run one episode. It is None if it was abandoned before its first action."""
        random = np.random.default_rng([self.seed, number, GROUPS.index(self.group), _COLLECTING])
        draw, _ = self.ensemble.draw(random)
        episode = Episode(self.cell, draw, self.group)
        act, observations = demonstrator(episode), list[Observation]()
        rows: list[tuple[Floats, Floats, Floats, list[float]]] = []
        while not episode.ending:
            observation, stamp_s, wall_s = episode.observation(), episode.time_s, time.time()
            images = {name + IMAGE: observation[name + IMAGE] for name in self.cameras}
            state = state_of(episode.arms, episode.samples)
            # A copy, since the policy may edit its observation.
            kept = {key: np.array(value) for key, value in observation.items()}
            if (action := act(observation)) is None:
                break
            episode.step(self._disturbed(action, episode.layout, random))
            commands = episode.adapter.commands
            if self.as_joints:
                action = np.concatenate([np.r_[c.setpoint_rad, c.fingers] for c in commands])
            observations.append(kept)
            rows.append((state, action, sent_of(commands), [stamp_s, episode.time_s, wall_s]))
        if not rows:
            return None
        states, actions, sent, times = map(np.array, zip(*rows, strict=True))
        origin = EpisodeOrigin(
            source=self.source,
            source_group=episode.task.source_group or f"{self.group}/{draw.seed}",
            group=self.group,
            synthetic=True,
            ending=episode.ending or "abandoned",
            profile_sha256=profiles_sha256(self.cell.profiles),
            seed=draw.seed,
            drawn=episode.drawn,
        )
        keys = [key for key in observations[0] if key not in images]
        return Demonstration(
            origin,
            {key: np.array([np.ravel(each[key]) for each in observations]) for key in keys},
            states,
            actions,
            sent,
            dict(zip(("stamp_s", "action_stamp_s", "wall_s"), times.T, strict=True)),
            {name: [each[name + IMAGE] for each in observations] for name in self.cameras},
        )

    def record_all(
        self, numbers: range, policy: PolicyFile, pool: Pool, is_ending: Callable[[], bool]
    ) -> Iterator[Demonstration | None]:
        """Yield a policy's episodes in order, until `is_ending`."""
        pool.share(self, policy)
        calls = ((self, number, policy) for number in numbers)
        return in_order(pool, _record_policy, calls, is_ending)

    def _disturbed(
        self, action: Floats, layout: ActionLayout, random: np.random.Generator
    ) -> Floats:
        """A learner that has seen its teacher recover from errors can recover from its own."""
        action = action.copy()
        for own, _ in layout.parts if self.noise else ():
            sigma = self.noise * (np.linalg.norm(action[own]) + _MIN_DISTURBED)
            action[own] += sigma * random.standard_normal(own.stop - own.start)
        return layout.checked(action)


def _record_policy(collection: Collection, number: int, policy: PolicyFile) -> Demonstration | None:
    return collection.record(number, lambda episode: policy.start(episode.task, episode.layout))


def state_names(arms: Sequence[TaskArm]) -> tuple[str, ...]:
    return tuple(f"{a.prefix}{n}.pos" for a in arms for n in (*a.arm.joint_names, *a.finger_joints))


def state_of(arms: Sequence[TaskArm], samples: Sequence[ArmSample]) -> Floats:
    pairs = zip(arms, samples, strict=True)
    return np.concatenate([np.r_[s.q_rad, s.fingers_rad[: len(a.finger_joints)]] for a, s in pairs])


def sent_names(arms: Sequence[TaskArm]) -> tuple[str, ...]:
    names: list[str] = []
    for arm in arms:
        names += [f"{arm.prefix}{name}.pos" for name in arm.arm.joint_names]
        is_gripper = arm.end_effector == "gripper"
        names += [arm.prefix + name for name in (["gripper.pos"] if is_gripper else arm.actuators)]
    return tuple(names)


def sent_of(commands: Sequence[ArmCommand]) -> Floats:
    """Return the setpoints, with a 2F-85's as the knuckle angle that its driver is asked for."""
    parts = []
    for command in commands:
        fingers = command.fingers
        if command.arm.end_effector == "gripper":
            fingers = knuckle_rad([grip_count(float(fingers[0]))])
        parts += [command.setpoint_rad, fingers]
    return np.concatenate(parts)
