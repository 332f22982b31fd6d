"""The links and joints of an MJCF, as MuJoCo compiles it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import validated
from dvidia_sim.description.frames import IDENTITY, Inertial, xyz_rpy
from dvidia_sim.description.mjcf_file import read_spec
from dvidia_sim.description.shape import Shape
from dvidia_sim.description.tree import Joint, Link, Tree

_JOINT_KINDS = ("floating", "ball", "slide", "hinge")  # In the order of mjtJoint.
_SHAPE_KINDS = ("box", "sphere", "cylinder", "capsule", "ellipsoid", "plane", "mesh")
_BETWEEN_JOINTS = Inertial(1e-3, np.zeros(3), 1e-8 * np.eye(3))  # Each link needs some mass.
_VISIBLE_GROUPS = 3  # MuJoCo draws groups 0 to 2 by default.


def read_mjcf(path: Path) -> Tree:
    """Return the tree of an MJCF. A named site becomes a link that only marks a pose."""
    _compiled.cache_clear()  # The file, or one that it includes, may have been edited.
    return _Reader(path, _compiled(path)).tree()


def mjcf_mesh(path: Path, name: str) -> tuple[Floats, NDArray[np.int32]]:
    """Return the vertices and faces of one of an MJCF's meshes."""
    model = _compiled(path)
    if (index := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_MESH, name)) < 0:
        names = [model.mesh(i).name for i in range(model.nmesh)]
        raise InputError(path, f"has no mesh {name}", suggest(name, names))
    vertices_m = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
    faces = model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]
    return vertices_m.astype(float), faces


@lru_cache(maxsize=4)
def _compiled(path: Path) -> mujoco.MjModel:
    try:
        spec = read_spec(path)
        spec.compiler.fusestatic = spec.compiler.discardvisual = False
        return spec.compile()
    except (ValueError, UnicodeError) as error:
        cause = f"MuJoCo cannot load it ({str(error)[:240]})"
        raise InputError(path, cause, "correct it") from None


def _check_finite(path: Path, model: mujoco.MjModel) -> None:
    """MuJoCo accepts `inf` in most attributes."""
    for kind, count, keys in (
        ("joint", model.njnt, ("pos", "axis", "qpos0")),
        ("geom", model.ngeom, ("pos", "quat", "size")),
        ("site", model.nsite, ("pos", "quat")),
        ("body", model.nbody, ("pos", "quat", "ipos", "iquat", "mass", "inertia")),
    ):
        for element in map(getattr(model, kind), range(count)):
            if not all(np.isfinite(getattr(element, key)).all() for key in keys):
                where = f"{path}, {kind} {element.name or element.id}"
                raise InputError(where, "has a number that is not finite", "correct it")


def _pose(xyz_m: Floats, wxyz: Floats) -> Floats:
    return np.concatenate([xyz_m, np.roll(wxyz, -1)])


class _Reader:
    def __init__(self, path: Path, model: mujoco.MjModel) -> None:
        self._path, self._model = path, model
        self._links: dict[str, Link] = {}
        self._notices: list[str] = []
        # Each body's link. A link's frame lies on its joint's axis, and a body's need not.
        self._bodies: list[tuple[Link, Floats]] = []

    def tree(self) -> Tree:
        model = self._model
        _check_finite(self._path, model)
        self._bodies.append((self._add_link("world", Link("").joint), IDENTITY))
        for index in range(1, model.nbody):
            self._add_body(index)
        for index in range(model.ngeom):
            self._add_geom(index)
        for site in map(model.site, range(model.nsite)):
            if site.name:
                link, link_T_body = self._bodies[site.bodyid[0]]
                link_T_site = poses.compose(link_T_body, _pose(site.pos, site.quat))
                self._add_link(site.name, Joint(site.name, "fixed", link.name, link_T_site))
        self._note_couplings()
        if model.nflex:
            self._notices.append("Its deformable bodies (flex) are left out.")
        name = model.names[: model.names.index(0)].decode(errors="replace") or self._path.stem
        return Tree(self._path, name, list(self._links.values()), self._notices)

    def _note_couplings(self) -> None:
        """Name the tendons, and the equalities other than mimic joints on their links."""
        model = self._model
        for equality in map(model.eq, range(model.neq)):
            if equality.type[0] != mujoco.mjtEq.mjEQ_JOINT:
                is_on_body = model.eq_objtype[equality.id] == mujoco.mjtObj.mjOBJ_BODY
                link = self._bodies[equality.obj1id[0] if is_on_body else 0][0]
                link.notices.append(f"Equality {equality.name or equality.id} is left out.")
        for index, first in enumerate(model.tendon_adr):
            is_on_joint = model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT
            link = self._bodies[model.jnt_bodyid[model.wrap_objid[first]] if is_on_joint else 0][0]
            link.notices.append(f"Tendon {model.tendon(index).name or index} is left out.")

    def _add_link(self, name: str, joint: Joint) -> Link:
        while name in self._links:  # A site may have the name of a body.
            name += "_"
        self._links[name] = Link(name, joint)
        return self._links[name]

    def _add_body(self, index: int) -> None:
        """Add a link for each of the body's joints. The last of them has its mass and shapes."""
        body = self._model.body(index)
        name = body.name or f"body_{index}"
        link, link_T_parent = self._bodies[body.parentid[0]]
        link_T_body = poses.compose(link_T_parent, _pose(body.pos, body.quat))
        joints = range(body.jntadr[0], body.jntadr[0] + body.jntnum[0])
        if not joints:
            link = self._add_link(name, Joint(name, "fixed", link.name, link_T_body))
            link_T_body = IDENTITY
        for j in joints:
            body_T_anchor = poses.from_rpy(self._model.jnt_pos[j], (0, 0, 0))
            joint = self._joint(j, link.name, poses.compose(link_T_body, body_T_anchor))
            link = self._add_link(name if j == joints[-1] else f"{joint.name}_link", joint)
            link.inertial = _BETWEEN_JOINTS
            link_T_body = poses.invert(body_T_anchor)
        at_centre = Inertial(float(body.mass[0]), np.zeros(3), np.diag(body.inertia))
        link.inertial = at_centre.moved(poses.compose(link_T_body, _pose(body.ipos, body.iquat)))
        self._bodies.append((link, link_T_body))

    def _joint(self, j: int, parent: str, parent_T_anchor: Floats) -> Joint:
        model = self._model
        joint = Joint(self._joint_name(j), _JOINT_KINDS[model.jnt_type[j]], parent, parent_T_anchor)
        if not joint.is_driven:
            return joint
        joint.axis, address = model.jnt_axis[j].copy(), model.jnt_qposadr[j]
        # The body is drawn with the joint at `ref`, so zero lies that far back.
        back, still = -model.qpos0[address] * joint.axis, np.zeros(3)
        motion = np.concatenate([back, still] if joint.kind == "slide" else [still, back])
        joint.parent_T_link = poses.compose(parent_T_anchor, poses.from_rotvec(motion))
        if model.jnt_limited[j]:
            joint.range_rad = (float(model.jnt_range[j, 0]), float(model.jnt_range[j, 1]))
        joint.max_effort_nm = self._max_effort_nm(j)
        if (key := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home")) >= 0:
            joint.home_rad = float(model.key_qpos[key, address])
        elif model.qpos0[address]:
            joint.home_rad = float(model.qpos0[address])
        for i in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0):
            if model.eq_obj1id[i] == j:
                leader = model.eq_obj2id[i]
                joint.mimics = self._joint_name(leader) if leader >= 0 else "a constant"
        return joint

    def _joint_name(self, j: int) -> str:
        return str(self._model.joint(j).name or f"joint_{j}")

    def _max_effort_nm(self, j: int) -> float:
        """Return the tightest limit that the joint and its actuators state, or 0 for none."""
        model, limits = self._model, []
        if model.jnt_actfrclimited[j]:
            limits.append(abs(model.jnt_actfrcrange[j]).max())
        on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
        for i in np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == j)):
            gear = model.actuator_gear[i, 0]
            if model.actuator_forcelimited[i]:
                limits.append(abs(gear * model.actuator_forcerange[i]).max())
            is_motor = model.actuator_biastype[i] == mujoco.mjtBias.mjBIAS_NONE
            if is_motor and model.actuator_ctrllimited[i]:
                gain = gear * model.actuator_gainprm[i, 0]
                limits.append(abs(gain * model.actuator_ctrlrange[i]).max())
        return float(min(limits, default=0.0))

    def _add_geom(self, index: int) -> None:
        model, geom = self._model, self._model.geom(index)
        link, link_T_body = self._bodies[geom.bodyid[0]]
        kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
        if kind not in _SHAPE_KINDS:
            link.notices.append(
                f"A shape of body {link.name} is left out: its type {kind} is not supported."
            )
            return
        xyz_m, rpy_rad = xyz_rpy(poses.compose(link_T_body, _pose(geom.pos, geom.quat)))
        rgba = geom.rgba if geom.matid[0] < 0 else model.mat_rgba[geom.matid[0]]
        values: dict[str, Any] = {
            "link": link.name,
            "kind": kind,
            "collides": bool(geom.contype[0] or geom.conaffinity[0]),
            "visible": bool(geom.group[0] < _VISIBLE_GROUPS),
            "xyz_m": xyz_m,
            "rpy_rad": rpy_rad,
            "rgba": rgba.astype(float).clip(0, 1).round(4).tolist(),
        }
        if kind == "mesh":
            values |= {"file": str(self._path), "mjcf_mesh": model.mesh(geom.dataid[0]).name}
        else:
            values["size_m"] = geom.size.tolist()
        if values["collides"]:
            values["contact"] = {
                "friction": geom.friction.tolist(),
                "solref": geom.solref.tolist(),
                "condim": int(geom.condim[0]),
                "priority": int(geom.priority[0]),
            }
        link.shapes.append(validated(Shape, values, f"{self._path}, body {link.name}"))
