"""The twin: one robot, alone in its world."""

from pathlib import Path

from numpy.typing import ArrayLike

from dvidia_sim.kernel.readings import Readings
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.initial_state import Start
from dvidia_sim.profile.loader import as_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot
from dvidia_sim.world import Snapshot, World, checked_commands


class Twin(Robot):
    """A robot with a world of its own. Separate twins can step on separate threads.

    Args:
        profile: A `Profile`, a bundled name such as `ur5e`, or the path of a file.
        scene: An MJCF file or a bundled name, for what stands around the robot.
        seed: Of the sensors' noise. Without one, they add no noise, rounding or dropouts.
        nominal: The profile whose friction, torque constants and rotor inertias the controller
            assumes. By default that is `profile`.

    Raises:
        InputError: A file cannot be used.
    """

    def __init__(
        self,
        profile: Profile | str | Path,
        scene: str | Path | None = None,
        seed: int | None = None,
        *,
        nominal: Profile | str | Path | None = None,
    ) -> None:
        assumed = None if nominal is None else {"": as_profile(nominal)}
        world = World({"": profile}, scene, seed, nominal=assumed)
        super().__init__(world, "")
        world.robots[""] = self

    def __repr__(self) -> str:
        return f"Twin({self.profile.name!r}, scene={self.scene!r}, seed={self.seed})"

    def reset(
        self,
        q_rad: ArrayLike | None = None,
        qd_rad_s: ArrayLike = 0.0,
        qdd_rad_s2: ArrayLike = 0.0,
        *,
        gripper_position: int = 0,
    ) -> None:
        """Start afresh, with the gears and servos in balance.

        Args:
            q_rad: The joint angles. By default, the profile's home.
            qd_rad_s: The joint speeds.
            qdd_rad_s2: The joint accelerations.
            gripper_position: The 2F-85's, from 0 (open) to 255 (closed).

        Raises:
            ValueError: A value is not finite, or there is not one for each joint.
        """
        self.world._reset([Start(q_rad, qd_rad_s, qdd_rad_s2, gripper_position)])

    def step(self, commands: ArrayLike, mode: Mode = Mode.TARGET) -> Readings:
        """Take a step for each row of `commands`.

        Args:
            commands: Targets are shaped (step, 3, joint), for q, qd and qdd. Other commands are
                shaped (step, joint). The joints are in the order of `joint_names`.
            mode: What the commands mean.

        Returns:
            A record of readings for each step.

        Raises:
            ValueError: The commands are not finite or are wrongly shaped.
            DivergenceError: The simulation ran away.
        """
        given = checked_commands(commands, mode, len(self._joints))
        return self.world._advance({"": given}, supervised=False)[""]

    def save(self) -> Snapshot:
        """Return the whole state, with heat, hysteresis and delay lines, but not `model`."""
        return self.world.save()

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from where this twin, or one with its profile, scene and seed, was saved.

        Raises:
            ValueError: The snapshot is of another twin.
        """
        self.world.restore(snapshot)
