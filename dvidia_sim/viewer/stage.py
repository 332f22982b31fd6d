"""A copy of the twin's model with meshes and lights, which is posed but never stepped."""

import mujoco
import numpy as np

from dvidia_sim.kernel.fingers import driver_rad
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.robotiq import pose_linkage
from dvidia_sim.model.shapes import BASE, VISUAL_GROUP
from dvidia_sim.twin import Twin
from dvidia_sim.viewer.frames import Frame

GHOST_RGBA = (0.0, 0.45, 0.7, 0.35)  # the robot's colour in a report


class Stage:
    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        spec = plant_spec(twin.profile, twin.scene, visual=True)
        spec.add_texture(
            name="sky",
            type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
            builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
            rgb1=(1, 1, 1),
            rgb2=(0.86, 0.88, 0.92),
            width=64,
            height=64,
        )
        spec.worldbody.add_light(pos=(1, -0.8, 3), dir=(-0.25, 0.25, -1), diffuse=(0.45,) * 3)
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.35,) * 3, (0.3,) * 3
        self.model = spec.compile()
        self.data, self._ghost = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._ghost_parts = mujoco.MjvOption()
        self._ghost_parts.geomgroup = np.arange(6) == VISUAL_GROUP
        self._ghost_parts.sitegroup[:] = 0

    def pose(self) -> None:
        self.data.qpos[:] = self._twin.data.qpos
        self.data.mocap_pos[:] = self._twin.data.mocap_pos
        self.data.mocap_quat[:] = self._twin.data.mocap_quat
        mujoco.mj_fwdPosition(self.model, self.data)

    def aim(self, camera: mujoco.MjvCamera, azimuth_deg: float, elevation_deg: float) -> None:
        """Take in the arm as it stands."""
        reach_m = np.linalg.norm(self._twin.profile.arm.origin_xyz_m, axis=1).sum()
        tool_m = self.data.site("tool0").xpos
        camera.lookat[:] = 0.55 * tool_m[0], 0.3 * tool_m[1], 0.2 * reach_m
        camera.distance, camera.azimuth, camera.elevation = (
            1.15 * reach_m,
            azimuth_deg,
            elevation_deg,
        )

    def add_ghost(self, scene: mujoco.MjvScene, frame: Frame) -> None:
        if frame.ghost_rad is None:
            return
        self._ghost.qpos[:] = self.data.qpos
        self._ghost.qpos[:6] = frame.ghost_rad
        if frame.ghost_gap_m is not None and self._twin.profile.gripper.enabled:
            linkage = self._twin._parameters["gripper"]["fingers"]["addresses"]
            pose_linkage(self.model, self._ghost, linkage, driver_rad(frame.ghost_gap_m))
        mujoco.mj_kinematics(self.model, self._ghost)
        first, moving = scene.ngeom, mujoco.mjtCatBit.mjCAT_DYNAMIC
        mujoco.mjv_addGeoms(
            self.model, self._ghost, self._ghost_parts, mujoco.MjvPerturb(), moving, scene
        )
        robot = self.model.body(BASE).id
        for geom in scene.geoms[first : scene.ngeom]:
            is_geom = geom.objtype == mujoco.mjtObj.mjOBJ_GEOM
            ours = is_geom and self.model.body_rootid[self.model.geom_bodyid[geom.objid]] == robot
            geom.rgba, geom.matid = GHOST_RGBA if ours else (0, 0, 0, 0), -1
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # It casts no shadow.
