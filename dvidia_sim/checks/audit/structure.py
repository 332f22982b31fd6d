"""The inventory of a compiled model, and a probe that checks that its shapes collide."""

import hashlib
from typing import Any

import mujoco
import numpy as np

from dvidia_sim.model import menagerie

LICENCES = {"universal_robots_ur5e": "BSD-3-Clause", "robotiq_2f85": "BSD-2-Clause"}
REFERENCE_COUNTS = {"nq": 14, "nv": 14, "nu": 7, "neq": 3, "ntendon": 1}
_SPHERE = mujoco.mjtGeom.mjGEOM_SPHERE


def assets() -> list[dict[str, Any]]:
    """Return the hash and licence of every Menagerie file that dvidia uses, as found on disk."""
    found = []
    for name, pinned in menagerie.pinned_hashes().items():
        path = menagerie.root() / name
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        licence = LICENCES[name.partition("/")[0]]
        found.append(
            {"file": name, "sha256": sha256, "pinned": sha256 == pinned, "licence": licence}
        )
    return found


def inventory(model: mujoco.MjModel) -> dict[str, Any]:
    """List a model's joints, actuators, constraints, tendons, sensors and collision shapes."""

    def names(element: Any, count: int) -> list[str]:
        return [element(i).name for i in range(count)]

    def kind(enumeration: Any, value: int) -> str:
        return str(enumeration(value).name.partition("_")[2].lower())

    return {
        "counts": {name: getattr(model, name) for name in (*REFERENCE_COUNTS, "nsensor")},
        "coordinates": names(model.joint, model.njnt),
        "actuators": names(model.actuator, model.nu),
        "equalities": [kind(mujoco.mjtEq, value) for value in model.eq_type],
        "tendons": names(model.tendon, model.ntendon),
        "sensors": names(model.sensor, model.nsensor),
        "collision_geoms": [
            {
                "body": model.body(model.geom_bodyid[geom]).name,
                "type": kind(mujoco.mjtGeom, model.geom_type[geom]),
                "contype": int(model.geom_contype[geom]),
                "conaffinity": int(model.geom_conaffinity[geom]),
            }
            for geom in _colliding(model)
        ],
    }


def probe(spec: mujoco.MjSpec) -> dict[str, Any]:
    """Count the collision geoms that a probe touches, with its collision masks on and off."""
    on, off = (touched_by_probe(spec, mask).values() for mask in (1, 0))
    return {"geoms": len(on), "touched_masks_on": sum(on), "touched_masks_off": sum(off)}


def touched_by_probe(spec: mujoco.MjSpec, mask: int) -> dict[int, bool]:
    """Put a small sphere in each collision geom in turn, and see whether they touch."""
    probed = spec.copy()
    for key in probed.keys:  # A keyframe has no coordinates for the probe.
        probed.delete(key)
    ball = probed.worldbody.add_body()
    ball.add_freejoint()
    ball.add_geom(type=_SPHERE, size=(0.004, 0, 0), contype=mask, conaffinity=mask)
    model = probed.compile()
    data, sphere = mujoco.MjData(model), model.ngeom - 1
    mujoco.mj_kinematics(model, data)
    touched = {}
    for geom in (geom for geom in _colliding(model) if geom != sphere):
        data.qpos[-7:-4] = data.geom_xpos[geom] + 1e-4
        mujoco.mj_fwdPosition(model, data)
        touched[geom] = any({*contact.geom} == {geom, sphere} for contact in data.contact)
    return touched


def _colliding(model: mujoco.MjModel) -> list[int]:
    return [int(geom) for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity)]
