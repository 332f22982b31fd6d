"""The truth about an episode, for its task to judge by."""

from typing import Any

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_sim.model.scenes import PREFIX, scene_bodies
from dvidia_sim.model.specs import ids_by_name
from dvidia_sim.world import World


class TaskState:
    """The solver's own values, in the world's frame. No policy sees them.

    Bodies and sites go by their names in the scene's MJCF.

    Attributes:
        world: The `World`, for anything else.
    """

    def __init__(self, world: World) -> None:
        self.world, self._found = world, dict[str, Any]()
        self._tcps: dict[str | None, Floats] = {}
        self._is_robot = ~scene_bodies(world.model, len(world.robots))

    def position_m(self, name: str) -> Floats:
        """Return the position of a body or a site."""
        return np.array(self._named(name).xpos)

    def rotation(self, name: str) -> Floats:
        """Return the rotation matrix of a body or a site."""
        return np.array(self._named(name).xmat).reshape(3, 3)

    def tcp_m(self, robot: str | None = None) -> Floats:
        """Return the position of a robot's TCP, by default the first one's."""
        if robot not in self._tcps:
            robots = self.world.robots
            prefix = robots[next(iter(robots)) if robot is None else robot].prefix
            self._tcps[robot] = self.world.data.site(f"{prefix}tcp").xpos
        return np.array(self._tcps[robot])

    def is_at_rest(self, body: str, max_m_s: float = 0.005, max_rad_s: float = 0.05) -> bool:
        """Return whether a body moves and turns no faster than this."""
        model, data, twist = self.world.model, self.world.data, np.empty(6)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, self._id(body), twist, 0)
        return bool(np.linalg.norm(twist[:3]) <= max_rad_s and np.linalg.norm(twist[3:]) <= max_m_s)

    def is_touched(self, body: str) -> bool:
        """Return whether any robot touches a body, or another that is joined to it."""
        model = self.world.model
        pairs = model.geom_bodyid[self.world.data.contact.geom]
        is_own = model.body_rootid[pairs] == model.body_rootid[self._id(body)]
        return bool((is_own & self._is_robot[pairs[:, ::-1]]).any())

    def _id(self, body: str) -> int:
        return int(self.world.model.body(PREFIX + body).id)

    def _named(self, name: str) -> Any:
        if name not in self._found:
            model, data, kinds = self.world.model, self.world.data, mujoco.mjtObj
            bodies = ids_by_name(model, kinds.mjOBJ_BODY, model.nbody, PREFIX)
            sites = ids_by_name(model, kinds.mjOBJ_SITE, model.nsite, PREFIX)
            if name not in bodies and name not in sites:
                remedy = suggest(name, sites | bodies)
                raise InputError(self.world.scene, f"has no body or site {name}", remedy)
            self._found[name] = (
                data.body(bodies[name]) if name in bodies else data.site(sites[name])
            )
        return self._found[name]
