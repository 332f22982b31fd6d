"""Whether joint setpoints would drive a robot into the fixed parts of its scene."""

import mujoco

from dvidia_core.arrays import Floats
from dvidia_sim.model.scenes import PREFIX, scene_bodies
from dvidia_sim.world import World

MAX_DEPTH_M = 0.002  # Fingers may brush the table, and a drawing is never exact.


class Obstacles:
    """For a world of one robot. Its fingers are taken to stand as they do in that world."""

    def __init__(self, world: World) -> None:
        (robot,), self._model = world.robots.values(), world.model
        self._data = mujoco.MjData(model := world.model)
        self._data.qpos[:] = world.data.qpos
        self._joints = [model.joint(robot.prefix + name).qposadr[0] for name in robot.joint_names]
        self._is_robot = ~scene_bodies(model, 1)[model.geom_bodyid]
        self._is_fixed = ~self._is_robot & (model.body_weldid[model.geom_bodyid] == 0)

    def hit_at(self, q_rad: Floats) -> str | None:
        """Return the name of what the robot would be in, if anything."""
        self._data.qpos[self._joints] = q_rad
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        pairs = self._data.contact.geom[self._data.contact.dist < -MAX_DEPTH_M]
        for geom in pairs[self._is_fixed[pairs] & self._is_robot[pairs[:, ::-1]]]:
            return str(self._model.geom(geom).name).removeprefix(PREFIX) or "the scene"
        return None
