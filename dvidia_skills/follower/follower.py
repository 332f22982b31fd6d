"""One robot with named observations and actions, whether it is the twin, the box or physical."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError, InputError
from dvidia_hw.ur.rtde_client import RtdeReader
from dvidia_sim.model.scenes import bundled_scenes
from dvidia_sim.randomization.causes import Draw
from dvidia_sim.tasks.actions import DELTA_M, MAX_DELTA, MAX_M_S, MAX_TWIST, grip_at
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.playbook import rules_of
from dvidia_sim.tasks.setpoints import TICK_HZ, ArmCommand
from dvidia_sim.tasks.state import TaskState
from dvidia_sim.tasks.task import Task
from dvidia_sim.tasks.task_cell import TaskCell, cell_of
from dvidia_skills.datasets.collector import state_names, state_of
from dvidia_skills.follower.link import Link
from dvidia_skills.follower.rtde_link import RtdeLink
from dvidia_skills.follower.twin_link import TwinLink

# What LeRobot's keyboard and gamepad send. Their `gripper` is 0 to close, 1 to stay and 2 to open.
DEVICE_KEYS, DEVICE_SPEED = ("delta_x", "delta_y", "delta_z"), 0.2


@dataclass(kw_only=True)
class FollowerSettings:
    """docs/lerobot.md describes each of these."""

    host: str | None = None
    hardware: bool = False
    task: str | None = None
    profile: str | None = None
    world: str | None = None
    scene: str | None = None
    guards: str | None = None
    action: str | None = None
    fps: int | None = None
    speed: float | None = None
    seed: int = 0
    denied: str = "denied"


class _NoTask(Task):
    name, rate_hz = "free", 30

    def is_success(self, state: TaskState) -> bool:
        return False


class Follower:
    """A robot whose states and actions are named as in `dvidia collect`'s datasets."""

    def __init__(self, settings: FollowerSettings) -> None:
        self._settings = settings
        self._link: Link | None = None
        if settings.speed is not None and not 0.05 <= settings.speed <= 1:
            raise InputError("speed", "is a fraction of full speed", "give 0.05 to 1")
        cell = cell_of(settings.task or _NoTask, settings.profile, settings.world, settings.scene)
        if cell.task.claims:
            raise InputError(
                cell.task.name, "ends on its policy's claim", "use the task's -v1 version"
            )
        cell = cell.acting("the robot", action=settings.action, rate_hz=settings.fps)
        self._guards, _ = rules_of(cell, Path(settings.guards) if settings.guards else None)
        self._cell, self._episode = cell, (episode := self._new_episode(cell))
        self.state_names, self.action_names = state_names(episode.arms), [*episode.layout.meanings]
        self.image_shapes = {
            name: (camera.settings.intrinsics.height, camera.settings.intrinsics.width, 3)
            for name, camera in ({} if settings.host else cell.cameras).items()
        }

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    def is_synthetic(self) -> bool:
        """Return whether its data is synthetic. With `hardware`, the controller is asked."""
        if not (self._settings.host and self._settings.hardware):
            return True
        with closing(RtdeReader(self._settings.host)) as reader:
            return bool(reader.is_synthetic)

    def connect(self) -> None:
        """Start the twin anew, or take control of the arm where it stands."""
        self.disconnect()
        settings, self._episode = self._settings, self._new_episode(self._cell)
        if settings.host:
            self._link = RtdeLink(
                settings.host,
                self._episode,
                self._guards[0],
                settings.speed,
                hardware=settings.hardware,
                has_scene=settings.scene not in (None, *bundled_scenes()),
                denied=Path(settings.denied),
            )
        else:
            self._link = TwinLink(self._episode, self._guards, settings.speed or 1.0)
        for command, sample in zip(self._link.adapter.commands, self._link.samples(), strict=True):
            if command.arm.end_effector == "gripper":  # It may be holding something.
                command.fingers = grip_at(sample.fingers_rad)

    def disconnect(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def observation(self) -> dict[str, Any]:
        state = state_of(self._episode.arms, self._connected().samples())
        cameras = self._episode.world.cameras
        images = {name: cameras[name].capture().colour for name in self.image_shapes}
        return dict(zip(self.state_names, state.tolist(), strict=True)) | images

    def act(self, action: Mapping[str, Any]) -> dict[str, float]:
        """Send an action, and return it as it was sent, within the limits."""
        link = self._connected()
        if action.keys() >= {*self.action_names}:
            values = [float(action[name]) for name in self.action_names]
        elif action.keys() >= {*DEVICE_KEYS}:
            values = self._device_action(link, action).tolist()
        else:
            cause = f"has {', '.join(action)}, and the robot takes {', '.join(self.action_names)}"
            raise InputError(
                "the action", cause, "set the robot's task and action to match the dataset"
            )
        sent = self._limited(link, link.adapter.layout.checked(values))
        link.take(sent)
        return dict(zip(self.action_names, sent.tolist(), strict=True))

    def _new_episode(self, cell: TaskCell) -> Episode:
        draw = Draw.nominal(cell.profiles, self._settings.seed)
        return Episode(cell, draw, None if self._settings.host else "training")

    def _connected(self) -> Link:
        if self._link is None:
            raise DvidiaError("The robot is not connected.")
        return self._link

    def _limited(self, link: Link, action: Floats) -> Floats:
        """Return the action that the adapter's speed allows."""
        layout, speed = link.adapter.layout, link.adapter.speed
        control = layout.control
        limits = np.full(6, speed / control.action_scale)
        if control.action == "delta_pose":
            limits *= MAX_TWIST / (control.rate_hz * MAX_DELTA)
        limits = limits[control.axis_indices]
        for command, (own, _) in zip(link.adapter.commands, layout.parts, strict=True):
            if control.action == "joint":
                way_rad = action[own] - command.setpoint_rad
                max_rad = command.max_rad_s / control.rate_hz
                action[own] -= way_rad * (1 - max_rad / max(abs(way_rad).max(), max_rad))
            else:
                action[own] = action[own].clip(-limits, limits)
        return action

    def _device_action(self, link: Link, device: Mapping[str, Any]) -> Floats:
        """Return the action that moves the first arm as a device asks, and holds the others."""
        layout, commands = link.adapter.layout, link.adapter.commands
        control, action = layout.control, np.zeros(len(layout.low))
        for command, (own, fingers) in zip(commands, layout.parts, strict=True):
            action[fingers] = command.fingers
            if control.action == "joint":
                action[own] = command.setpoint_rad
        (own, fingers), first = layout.parts[0], commands[0]
        if (gripper := device.get("gripper", 1)) != 1:
            action[fingers] = (layout.high if gripper < 1 else layout.low)[fingers]
        shares = DEVICE_SPEED * np.array([device[key] for key in DEVICE_KEYS], float)
        if control.action == "joint":
            ahead = ArmCommand(first.arm, first.setpoint_rad)
            ahead.move(MAX_TWIST * np.r_[shares.dot(first.arm.frame_R_base), 0, 0, 0])
            for _ in range(round(TICK_HZ / control.rate_hz)):
                ahead.advance()
            action[own] = ahead.setpoint_rad
        else:
            if control.action == "delta_pose":
                shares *= MAX_M_S / (control.rate_hz * DELTA_M)
            by_axis = dict(zip("xyz", shares / control.action_scale, strict=True))
            action[own] = [by_axis.get(axis, 0.0) for axis in control.axes]
        return action
