"""A profile's values, read back from MuJoCo's arrays and the kernel's records after a reset."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_hw.ur.joints import LINKS
from dvidia_sim.kernel.servo import ENCODERS
from dvidia_sim.model.assembly import inertia_of
from dvidia_sim.model.parameters import restitution_of
from dvidia_sim.model.robotiq import PREFIX
from dvidia_sim.model.scenes import PRIORITY
from dvidia_sim.model.shapes import BASE
from dvidia_sim.profile.schema import SENSORS, Profile
from dvidia_sim.twin import Twin

# The profile's keys, what they should come to, and what the simulator holds.
Pair = tuple[str, Any, Any]
NOT_IN_THE_PLANT = (
    "arm.model",
    "arm.calibration_hash",
    "arm.has_wrench_sensor",
    "arm.max_effort_nm",
    "safety.",
)
_MOUNT_M = 0.007  # Menagerie's coupling begins this far from the face that it is attached to.


def read_back(twin: Twin) -> dict[str, dict[str, Any]]:
    """For each `section.key`: `equal`, `differs`, `off`, `not in the plant` or `unread`."""
    twin.reset()
    profile = twin.profile
    results: dict[str, dict[str, Any]] = {}
    for keys, expected, found in (*_links(twin), *_loads(twin), *_drives(twin), *_gripper(twin)):
        section, _, names = keys.rpartition(".")
        expected, found = (np.asarray(value, float) for value in (expected, found))
        same = expected.shape == found.shape and np.allclose(found, expected, rtol=1e-6, atol=1e-9)
        result = {"result": "equal" if same else "differs", "found": _plain(found)}
        results |= {f"{section}.{name}".lstrip("."): result for name in names.split()}
    return {
        key: {"result": "off"} if _is_off(profile, key) else results.get(key, _unread(key))
        for key in _keys(profile)
    }


def _keys(profile: Profile) -> list[str]:
    sections = profile.model_dump(exclude={"name", "step_s", "origins", "fit", "residual"})
    return ["step_s", *(f"{name}.{key}" for name, values in sections.items() for key in values)]


def _is_off(profile: Profile, key: str) -> bool:
    name, _, leaf = key.partition(".")
    section = getattr(profile, name)
    if leaf in ("com_tool0_m", "inertia_kgm2") and name != "arm":
        return bool(section.mass_kg == 0)
    return leaf != "enabled" and not getattr(section, "enabled", True)


def _unread(key: str) -> dict[str, Any]:
    return {"result": "not in the plant" if key.startswith(NOT_IN_THE_PLANT) else "unread"}


def _plain(values: Floats) -> Any:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]


def _matrix(quat: Floats) -> Floats:
    return np.asarray(Rotation.from_quat(quat, scalar_first=True).as_matrix())


def _inertia(body: Any) -> Floats:
    return np.asarray(_matrix(body.iquat) * body.inertia @ _matrix(body.iquat).T)


def _links(twin: Twin) -> Iterator[Pair]:
    model, profile, arm = twin.model, twin.profile, twin.profile.arm
    links = [model.body(name) for name in LINKS]
    yield (
        "step_s",
        [profile.step_s] * 2,
        [model.opt.timestep, twin.world._arrays.clock["step_s"][0]],
    )
    yield "arm.origin_xyz_m", arm.origin_xyz_m, [link.pos for link in links]
    yield "arm.origin_rpy_rad", arm.parent_R_joints, [_matrix(link.quat) for link in links]
    yield "arm.mass_kg", arm.mass_kg, [link.mass[0] for link in links]
    yield "arm.com_m", arm.com_m, [link.ipos for link in links]
    yield "arm.inertia_kgm2 inertia_rpy_rad", arm.link_inertias_kgm2, [*map(_inertia, links)]
    yield "arm.range_rad", [ends or (0, 0) for ends in arm.range_rad], model.jnt_range[:6]
    yield "arm.home_rad", arm.home_rad, twin._arrays.known_links["q_rad"]
    gravity = poses.rotation_of(twin.world_T_base).inv().apply(model.opt.gravity)
    base = model.body(BASE)
    yield "mount.xyz_m", profile.mount.xyz_m, base.pos
    yield "mount.rpy_rad", poses.rotation_of(profile.world_T_base).as_matrix(), _matrix(base.quat)
    yield "mount.gravity_base_m_s2", profile.mount.gravity_base_m_s2, gravity
    colliding = [bool(model.body_conaffinity[model.body(name).id]) for name in (BASE, *LINKS)]
    yield "collision.enabled", [profile.collision.enabled] * 7, colliding
    scene = [geom for geom in map(model.geom, range(model.ngeom)) if geom.priority[0] == PRIORITY]
    for key, own in (("scene_friction", "friction"), ("scene_time_s", "solref")):
        found = (
            []
            if (given := getattr(profile.collision, key)) is None
            else [getattr(g, own)[0] for g in scene]
        )
        yield f"collision.{key}", [given] * len(found), found


def _loads(twin: Twin) -> Iterator[Pair]:
    model, profile = twin.model, twin.profile
    yield "tool.tcp_xyz_m", profile.tool.tcp_xyz_m, model.site("tcp").pos
    tool0_R_tcp = poses.rotation_of(profile.tool0_T_tcp).as_matrix()
    yield "tool.tcp_rpy_rad", tool0_R_tcp, _matrix(model.site("tcp").quat)
    for name, load in (("tool", profile.tool), ("payload", profile.payload)):
        if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name) < 0:
            yield f"{name}.mass_kg", load.mass_kg, 0
            continue
        yield f"{name}.mass_kg", load.mass_kg, model.body(name).mass[0]
        yield f"{name}.com_tool0_m", load.com_tool0_m, model.body(name).ipos
        yield f"{name}.inertia_kgm2", inertia_of(load), _inertia(model.body(name))


def _namesakes(profile: Profile, name: str, records: Any, **derived: Any) -> Iterator[Pair]:
    """The values that the kernel keeps as they are, and those worked back from what it keeps."""
    section = getattr(profile, name)
    for key in type(section).model_fields:
        if key in derived or key in records.dtype.names:
            expected, found = (
                getattr(section, key),
                derived[key] if key in derived else records[key],
            )
            if key == "saturation":
                expected = [np.inf if most is None else most for most in expected]
            yield f"{name}.{key}", np.broadcast_to(expected, np.shape(found)), found


def _lag_s(response: Floats, h: float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(-h / np.log1p(-response))


def _drives(twin: Twin) -> Iterator[Pair]:
    profile, joints, h = twin.profile, twin._joints, twin.profile.step_s
    gear, servo, harness = joints["gear"], joints["servo"], joints["harness"]
    motor, ratio = profile.motor, np.array(profile.motor.gear_ratio)
    yield "motor.gear_ratio motor_inertia_kgm2", motor.inertia_kgm2, joints["rotor_inertia_kgm2"]
    yield from _namesakes(profile, "motor", joints, motor_torque_nm_a=joints["torque_nm_a"] / ratio)
    t1_nm = gear["k1_nm_rad"] * gear["knee1_rad"]
    t2_nm = t1_nm + gear["k2_nm_rad"] * (gear["knee2_rad"] - gear["knee1_rad"])
    own_spring = np.array_equal(gear["k1_nm_rad"], profile.stiffness.k1_nm_rad)
    yield from _namesakes(profile, "stiffness", gear, t1_nm=t1_nm, t2_nm=t2_nm, enabled=own_spring)
    for name, key, half_rad in (
        ("hysteresis", "lost_motion_rad", gear["slip_rad"]),
        ("backlash", "width_rad", gear["half_gap_rad"]),
    ):
        play = getattr(profile, name)
        yield f"{name}.enabled {key}", np.multiply(getattr(play, key), play.enabled), 2 * half_rad
    restitution = [*map(restitution_of, gear["impact_damping_ratio"])]
    yield "backlash.restitution", profile.backlash.restitution, restitution
    yield from _namesakes(profile, "friction", joints["friction"])
    yield from _namesakes(profile, "ripple", joints["ripple"])
    yield from _namesakes(profile, "heat", joints["heat"], start_c=twin.truth().winding_c)

    yield from _namesakes(profile, "harness", harness, stop_nm_rad=harness["stop"]["k1_nm_rad"])
    travel_rad = np.ptp([ends or (-1e9, 1e9) for ends in profile.arm.range_rad], axis=1)
    half_rad = 0.5 * travel_rad - profile.harness.stop_margin_rad
    yield "harness.stop_margin_rad", half_rad, harness["stop"]["half_gap_rad"]
    yield (
        "harness.table",
        [point for table in profile.harness.table for point in table or ()],
        [(r["table_rad"][i], r["table_nm"][i]) for r in harness for i in range(r["points"])],
    )

    yield "servo.law", [profile.servo.law == "position"] * len(joints), servo["has_position_law"]
    yield "servo.feedback", [*map(ENCODERS.index, profile.servo.feedback)], servo["encoder"]
    yield (
        "arm.max_velocity_rad_s",
        profile.arm.max_velocity_rad_s,
        joints["servoj"]["max_velocity_rad_s"],
    )
    yield from _namesakes(
        profile, "servoj", joints["servoj"], delay_s=h * joints["servoj"]["delay_steps"]
    )
    yield from _namesakes(
        profile,
        "servo",
        servo,
        delay_s=h * servo["delay_steps"],
        velocity_gain_1_s=servo["velocity_gain_nms_rad"] / joints["rotor_inertia_kgm2"],
        standstill_fade_s=_lag_s(1 - servo["standstill_decay"], h),
    )
    yield (
        "servo.current_lag_s",
        *_same_lag(profile.servo.current_lag_s, joints["current_response"], h),
    )
    channels = np.split(twin._arrays.sensors, np.cumsum([len(joints)] * 3 + [6]))
    for name, sensor in zip(SENSORS, channels, strict=False):
        settings = getattr(profile, name)
        yield from _namesakes(profile, name, sensor, delay_s=h * sensor["delay_steps"])
        yield f"{name}.filter_s", *_same_lag(settings.filter_s, sensor["filter_response"], h)
        for key in ("interval", "dropout"):  # These are whole steps.
            expected_s = h * np.rint(np.divide(getattr(settings, f"{key}_s"), h))
            yield f"{name}.{key}_s", expected_s, h * sensor[f"{key}_steps"]


def _same_lag(lag_s: tuple[float, ...], response: Floats, h: float) -> tuple[Floats, Floats]:
    """Under a twentieth of a step, a lag is lost in rounding, and is none."""
    both = np.array([lag_s, _lag_s(response, h)])
    expected_s, found_s = np.where(both > h / 20, both, 0.0)
    return expected_s, found_s


def _gripper(twin: Twin) -> Iterator[Pair]:
    profile, record, h = twin.profile, twin._parameters["gripper"], twin.profile.step_s
    yield from _namesakes(profile, "gripper", record)
    if not profile.gripper.enabled:
        return
    gripper, mount = profile.gripper, twin.model.body(f"{PREFIX}base_mount")
    yield from _namesakes(profile, "gripper", record["fingers"])
    yield "gripper.delay_s", h * round(gripper.delay_s / h), h * record["delay_steps"]
    curve = np.column_stack([record["curve_counts"], record["curve_gap_m"]])[: record["points"]]
    yield "gripper.curve", gripper.curve, curve
    yield (
        "gripper.pad_friction",
        gripper.pad_friction,
        twin.model.geom(f"{PREFIX}left_pad1").friction[0],
    )
    tool0_R_mount = Rotation.from_euler("xyz", gripper.mount_rpy_rad).as_matrix()
    yield "gripper.mount_rpy_rad", tool0_R_mount, _matrix(mount.quat)
    yield (
        "gripper.mount_xyz_m",
        gripper.mount_xyz_m,
        mount.pos - _MOUNT_M * _matrix(mount.quat)[:, 2],
    )
