"""The three-dimensional view: the robot, its twin as a ghost, the scene and the contacts."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np
import viser

from dvidia_core.arrays import Floats
from dvidia_fidelity.dashboard.moments import Moment
from dvidia_sim.robot import Robot
from dvidia_sim.scene.solids import Solid, colour_of, drawn_solids
from dvidia_sim.viewer.camera import eye_m
from dvidia_sim.viewer.display_model import FIELD_OF_VIEW_DEG, DisplayModel
from dvidia_sim.viewer.posing import bodies_of, pose_robot

GHOST_RGBA = (0.9, 0.62, 0.0, 0.35)  # The twin has this colour in reports too.
CONTACT_RGB = (213, 30, 30)
ARROW_M = 0.04  # for each factor of ten in a contact's force
_ASPECT = 0.65  # of the window between the panels, which is not known yet


class SceneView:
    """Draws the world of `robot`, or with `alone` only it and the scene.

    The camera starts where it sees `path_m` too.
    """

    def __init__(
        self, server: viser.ViserServer, robot: Robot, path_m: Floats | None, *, alone: bool
    ) -> None:
        self._scene, self._robot = server.scene, robot
        display, camera = DisplayModel(robot.world), mujoco.MjvCamera()
        display.aim(camera, _ASPECT, path_m=path_m)
        server.initial_camera.position = eye_m(camera)
        server.initial_camera.look_at = camera.lookat
        server.initial_camera.fov = np.radians(FIELD_OF_VIEW_DEG)
        server.scene.configure_default_lights(cast_shadow=False)

        self._data, model = display.data, display.model
        solids = drawn_solids(model, with_robots=True)
        for other in robot.world.robots.values():
            if alone and other is not robot:
                is_hidden = bodies_of(other, model)[model.geom_bodyid]
                solids = [solid for solid in solids if not is_hidden[solid.geom]]
        is_own = bodies_of(robot, model) & (model.body_weldid > 0)
        own = [solid for solid in solids if is_own[model.geom_bodyid[solid.geom]]]
        self._world = _Bodies(server.scene, "/world", self._data, solids)
        self._ghost = _Bodies(server.scene, "/ghost", self._data, own, GHOST_RGBA)
        self._ghost.root.visible = False
        self._arrows = server.scene.add_arrows(
            "/contacts",
            np.empty((0, 2, 3)),
            CONTACT_RGB,
            shaft_radius=0.002,
            head_radius=0.005,
            head_length=0.01,
        )

    def show(self, moment: Moment, magnify: float) -> None:
        """Draw a moment. The ghost is away from the robot by `magnify` times the residual."""
        data, real = self._data, moment.real
        moment.configuration.apply(data)
        self._ghost.root.visible = real is not None and real.residual_rad is not None
        if real is not None and real.residual_rad is not None:
            pose_robot(self._robot, data, real.q_rad - magnify * real.residual_rad, None)
            self._ghost.place()
        if real is not None:
            pose_robot(self._robot, data, real.q_rad, real.gap_m)
        self._world.place()
        self._arrows.points = _arrows_m(moment.contacts).astype(np.float32)


class _Bodies:
    """A frame for each body that has solids. A browser is sent only the frames that have moved."""

    def __init__(
        self,
        scene: viser.SceneApi,
        name: str,
        data: mujoco.MjData,
        solids: Iterable[Solid],
        rgba: tuple[float, ...] | None = None,
    ) -> None:
        self.root, self._data, model = scene.add_frame(name, show_axes=False), data, data.model
        self._frames: dict[int, viser.FrameHandle] = {}
        for number, solid in enumerate(solids):
            body = int(model.geom_bodyid[solid.geom])
            if body not in self._frames:
                self._frames[body] = scene.add_frame(f"{name}/{body}", show_axes=False)
            colour = colour_of(model, solid.geom) if rgba is None else np.array(rgba)
            _add_solid(scene, f"{name}/{body}/{number}", solid, model, colour)
        self.place()

    def place(self) -> None:
        for body, frame in self._frames.items():
            frame.position, frame.wxyz = self._data.xpos[body], self._data.xquat[body]


def _add_solid(
    scene: viser.SceneApi, name: str, solid: Solid, model: mujoco.MjModel, rgba: Floats
) -> None:
    wxyz, centre_m = model.geom_quat[solid.geom], np.empty(3)
    mujoco.mju_rotVecQuat(centre_m, solid.centre_m, wxyz)
    common: dict[str, Any] = {
        "color": tuple(round(255 * level) for level in rgba[:3].clip(0, 1)),
        "opacity": None if rgba[3] >= 1 else float(rgba[3]),
        "position": model.geom_pos[solid.geom] + centre_m,
        "wxyz": wxyz,
        "scale": tuple(solid.size_m.tolist()),
    }
    if solid.mesh:
        scene.add_mesh_simple(name, *solid.mesh, flat_shading=True, **common)
    elif solid.kind == "cylinder":
        scene.add_cylinder(name, radius=0.5, **common)
    elif solid.kind == "ellipsoid":
        scene.add_icosphere(name, radius=0.5, **common)
    else:
        scene.add_box(name, **common)


def _arrows_m(contacts: Floats) -> Floats:
    """Return the start and end of the force on each body, since one is often hidden inside it."""
    points_m, forces_n = np.hsplit(contacts, 2)
    sizes_n = np.linalg.norm(forces_n, axis=1, keepdims=True)
    arrows_m = ARROW_M * np.log10(2 + sizes_n) * forces_n / sizes_n
    ends_m = np.vstack([points_m + arrows_m, points_m - arrows_m])
    return np.stack([np.vstack([points_m, points_m]), ends_m], axis=1)
