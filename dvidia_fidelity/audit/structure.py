"""What a compiled model is made of, and whether its shapes collide."""

import hashlib
from typing import Any

import mujoco
import numpy as np

from dvidia_sim.model import menagerie

LICENCES = {"universal_robots_ur5e": "BSD-3-Clause", "robotiq_2f85": "BSD-2-Clause"}
REFERENCE_COUNTS = {"nq": 14, "nv": 14, "nu": 7, "neq": 3, "ntendon": 1}


def assets() -> list[dict[str, Any]]:
    """Every file of Menagerie's that we use, as found on disk."""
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
    """Put a small sphere in each collision geom in turn, and count those that it touches."""
    touched = {}
    for mask in (1, 0):
        probed = spec.copy()
        ball = probed.worldbody.add_body(name="probe")
        ball.add_freejoint(name="probe")
        ball.add_geom(name="probe", size=(0.004, 0, 0), contype=mask, conaffinity=mask)
        model = probed.compile()
        data, sphere = mujoco.MjData(model), model.geom("probe").id
        mujoco.mj_kinematics(model, data)
        geoms = [geom for geom in _colliding(model) if geom != sphere]
        touched[mask] = 0
        for geom in geoms:
            data.joint("probe").qpos[:3] = data.geom_xpos[geom] + 1e-4
            mujoco.mj_fwdPosition(model, data)
            touched[mask] += any({*contact.geom} == {geom, sphere} for contact in data.contact)
    return {"geoms": len(geoms), "touched_masks_on": touched[1], "touched_masks_off": touched[0]}


def _colliding(model: mujoco.MjModel) -> list[int]:
    return [int(geom) for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity)]
