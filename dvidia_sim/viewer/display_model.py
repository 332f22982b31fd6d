"""A copy of a world's model with meshes and lights, which is posed but never stepped."""

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_sim.kernel.fingers import driver_rad
from dvidia_sim.model.assembly import world_spec
from dvidia_sim.model.robotiq import pose_linkage
from dvidia_sim.model.shapes import BASE, VISUAL_GROUP
from dvidia_sim.robot import Robot
from dvidia_sim.viewer import camera as framing
from dvidia_sim.viewer.frames import Ghost
from dvidia_sim.world import World

GHOST_RGBA = (0.0, 0.45, 0.7, 0.35)  # The real robot has this colour in reports too.
FIELD_OF_VIEW_DEG = 30.0
_LIGHT_DIRECTION = np.array([-0.25, 0.25, -1.0])
_MAX_HIDDEN_FRACTION = 0.15


class DisplayModel:
    """Shows the state of a world. The world's own model has no visual meshes, to load faster."""

    def __init__(self, world: World) -> None:
        self._world = world
        spec = world_spec(
            world.profiles, world.scene, visual=True, world_T_scene=world.world_T_scene
        )
        spec.add_texture(
            name="sky",
            type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
            builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
            rgb1=(1, 1, 1),
            rgb2=(0.86, 0.88, 0.92),
            width=64,
            height=64,
        )
        sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        spec.worldbody.add_light(name="key", type=sun, dir=_LIGHT_DIRECTION, diffuse=(0.45,) * 3)
        spec.visual.global_.fovy = FIELD_OF_VIEW_DEG
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.35,) * 3, (0.3,) * 3
        self.model = spec.compile()
        self.data, self._ghost_data = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._ghost_options = mujoco.MjvOption()
        self._ghost_options.geomgroup[:] = self._ghost_options.sitegroup[:] = 0
        self._ghost_options.geomgroup[VISUAL_GROUP] = 1

    def update(self) -> None:
        """Copy the world's present pose."""
        self.data.qpos[:] = self._world.data.qpos
        self.data.mocap_pos[:] = self._world.data.mocap_pos
        self.data.mocap_quat[:] = self._world.data.mocap_quat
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
        self.model.light("key").pos = camera.lookat - 2 * camera.distance * _LIGHT_DIRECTION
        self.update()

    def add_ghost(self, scene: mujoco.MjvScene, ghost: Ghost | None) -> None:
        """Draw a translucent copy of one robot at the ghost's joint angles."""
        if ghost is None:
            return
        robot, data = self._world.robots[ghost.robot], self._ghost_data
        data.qpos[:] = self.data.qpos
        data.qpos[robot.qpos] = ghost.q_rad
        if ghost.gap_m is not None and robot.profile.gripper.enabled:
            linkage = robot._parameters["gripper"]["fingers"]["addresses"]
            pose_linkage(self.model, data, linkage, driver_rad(ghost.gap_m))
        mujoco.mj_kinematics(self.model, data)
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
        base = self.model.body(robot.prefix + BASE).id
        return np.asarray(self.model.body_rootid[self.model.geom_bodyid] == base)
