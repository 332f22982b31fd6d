"""A world as a viewer shows it: framed, lit from the eye, and with the real robot as a ghost."""

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_sim.model.display import (
    KEY_DIRECTION,
    Configuration,
    add_key_light,
    display_spec,
    make_plain,
)
from dvidia_sim.model.edits import compiled_with
from dvidia_sim.model.shapes import VISUAL_GROUP
from dvidia_sim.robot import Robot
from dvidia_sim.viewer import camera as framing
from dvidia_sim.viewer.frames import Ghost
from dvidia_sim.viewer.posing import bodies_of, pose_robot
from dvidia_sim.world import World

GHOST_RGBA = (0.0, 0.45, 0.7, 0.35)  # The real robot has this colour in reports too.
FIELD_OF_VIEW_DEG = 30.0
_MAX_HIDDEN_FRACTION = 0.15


class DisplayModel:
    """Shows the state of a world."""

    def __init__(self, world: World, *, plain: bool = False) -> None:
        self._world, self._source, edits = world, world.data, world._edits
        add_key_light(spec := display_spec(world._source, visual=not plain))
        if plain:
            make_plain(spec)
        spec.visual.global_.fovy = FIELD_OF_VIEW_DEG
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.35,) * 3, (0.3,) * 3
        self.model = compiled_with(spec, edits)
        self.data, self._ghost_data = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._ghost_options = mujoco.MjvOption()
        self._ghost_options.geomgroup[:] = self._ghost_options.sitegroup[:] = 0
        self._ghost_options.geomgroup[VISUAL_GROUP] = 1

    @property
    def is_outdated(self) -> bool:
        """Whether the world's scene has been edited since, so that it needs a new copy."""
        return self._source is not self._world.data

    def update(self) -> None:
        """Copy the world's present pose."""
        Configuration.of(self._source).apply(self.data)
        mujoco.mj_fwdPosition(self.model, self.data)

    def aim(
        self,
        camera: mujoco.MjvCamera,
        aspect: float,
        angles_deg: tuple[float, float] | None = None,
        path_m: Floats | None = None,
    ) -> None:
        """Point the camera and the light at the robots, and at the points `path_m` that they visit.

        Without `angles_deg`, the camera looks from a side where nothing hides the robots.
        """
        self.update()
        is_robot = np.any([self._geoms_of(r) for r in self._world.robots.values()], axis=0)
        points_m = framing.subject_points(self.model, self.data, is_robot)
        if path_m is not None:
            points_m = np.vstack([points_m, path_m])
        fovy_deg, hidden = self.model.vis.global_.fovy, {}
        for angles in [angles_deg] if angles_deg else framing.CANDIDATE_ANGLES_DEG:
            framing.aim(camera, points_m, angles, fovy_deg, aspect)
            fraction = framing.hidden_fraction(self.model, self.data, camera, is_robot)
            hidden[angles] = max(fraction, _MAX_HIDDEN_FRACTION)
        framing.aim(camera, points_m, min(hidden, key=hidden.__getitem__), fovy_deg, aspect)
        self.model.stat.extent = camera.distance  # It scales the clipping planes and the shadows.
        self.model.light("key").pos = camera.lookat - 2 * camera.distance * KEY_DIRECTION
        self.update()

    def add_ghost(self, scene: mujoco.MjvScene, ghost: Ghost | None) -> None:
        """Draw a translucent copy of one robot at the ghost's joint angles."""
        if ghost is None:
            return
        robot, data = self._world.robots[ghost.robot], self._ghost_data
        data.qpos[:] = self.data.qpos
        pose_robot(robot, data, ghost.q_rad, ghost.gap_m)
        first, moving = scene.ngeom, mujoco.mjtCatBit.mjCAT_DYNAMIC
        mujoco.mjv_addGeoms(
            self.model, data, self._ghost_options, mujoco.MjvPerturb(), moving, scene
        )
        is_robot = self._geoms_of(robot)
        for geom in scene.geoms[first : scene.ngeom]:
            is_shown = geom.objtype == mujoco.mjtObj.mjOBJ_GEOM and is_robot[geom.objid]
            geom.rgba = GHOST_RGBA if is_shown else (0, 0, 0, 0)
            geom.matid = -1
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # It casts no shadow.

    def _geoms_of(self, robot: Robot) -> Flags:
        return np.asarray(bodies_of(robot, self.model)[self.model.geom_bodyid])
