"""Exports a world as MJCF that any MuJoCo can run, without the effects that need the kernel."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.sax.saxutils import escape

import mujoco

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_sim.description.mjcf_file import read_spec
from dvidia_sim.model import end_effector, menagerie, robotiq, scenes
from dvidia_sim.model.assembly import prefix_of, world_spec
from dvidia_sim.profile.schema import SENSORS, Profile

MODEL = "twin.xml"
_LOST_EFFECTS = {
    "stiffness": "The gears' stiffness and damping: each rotor is fixed to its link, as armature.",
    "hysteresis": "The gears' hysteresis.",
    "backlash": "Backlash.",
    "friction": "Friction's breakaway, presliding, load share and power law. Dry friction creeps.",
    "ripple": "Transmission error, encoder error and cogging.",
    "heat": "Heat, and the bus voltage's limit on current.",
    "harness": "The cables' table, hysteresis and soft stops. Their spring stays.",
    "servoj": "The servoj stage: a control is a target, not a setpoint.",
    "gripper": "The 2F-85's speed, force, delay and registers. It has Menagerie's actuator.",
    "safety": "Protective stops.",
}


def losses(profiles: Mapping[str, Profile]) -> list[str]:
    """Return a sentence for each effect of the robots that plain MJCF cannot hold."""
    return list(dict.fromkeys(loss for profile in profiles.values() for loss in _losses(profile)))


def write_mjcf(
    profiles: Mapping[str, Profile], folder: Path, scene: str | Path | None = None
) -> Path:
    """Write the model, its meshes and their licences to a new folder, and return its path."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(folder, "exists already", "name a new folder")
    spec = _plain_spec(profiles, scene)
    hashes = ", ".join(profile.sha256 for profile in profiles.values())
    lines = [f"Made by dvidia from the profiles with the hashes {hashes}. It lacks:"]
    lines += [f"  {loss}" for loss in losses(profiles)]
    if any(profile.fit and profile.fit.synthetic for profile in profiles.values()):
        lines.append("It was fitted to synthetic data.")
    with replacing(folder) as scratch:
        _copy_assets(spec, _source_files(profiles, scene), scratch / "assets")
        text = spec.to_xml().replace(f"{escape(str(scratch.absolute()))}/", "")
        (scratch / MODEL).write_text("<!--\n{}\n-->\n{}".format("\n".join(lines), text), "utf-8")
    return folder / MODEL


def _losses(profile: Profile) -> Iterator[str]:
    if profile.servo.law == "position":
        yield "The servos' delay and dead band: each is a PD loop."
    else:
        yield "The servos' integral, feed-forward and delay: each is a PD loop, without gravity."
    for section, loss in _LOST_EFFECTS.items():
        if getattr(profile, section).enabled:
            yield loss
    if any(getattr(profile, section).enabled for section in SENSORS):
        yield "The sensors' noise, delay, filters and resolution."
    if profile.end_effector:
        yield "The fingertips' touch sensors."
    if profile.residual:
        yield "The learned correction of the currents."


def _source_files(profiles: Mapping[str, Profile], scene: str | Path | None) -> dict[str, Path]:
    """Return the MJCF files that are attached to the model, by the prefix of their names."""
    files = {scenes.PREFIX: scenes.scene_path(scene)} if scene else {}
    for name, profile in profiles.items():
        files[prefix_of(name) + robotiq.PREFIX] = menagerie.root() / menagerie.ROBOTIQ_2F85
        if profile.end_effector:
            files[prefix_of(name) + end_effector.PREFIX] = Path(profile.end_effector.file)
    return files


def _copy_assets(spec: mujoco.MjSpec, source_files: Mapping[str, Path], folder: Path) -> None:
    """Copy the meshes, textures and height fields that are in files, and point the spec at them."""
    folder.mkdir(parents=True)
    copies: dict[Path, Path] = {}
    kinds = (("meshdir", spec.meshes), ("meshdir", spec.hfields), ("texturedir", spec.textures))
    for setting, assets in kinds:
        for asset in (asset for asset in assets if asset.file):
            source = Path(asset.file)
            for prefix, file in source_files.items():
                if asset.name.startswith(prefix):
                    subfolder = getattr(read_spec(file), setting)
                    source = file.parent / subfolder / source
            if source not in copies:
                copy = folder.absolute() / source.name
                if copy.exists():
                    copy = copy.with_stem(f"{source.stem}_{len(copies)}")
                copies[source] = shutil.copyfile(source, copy)
            asset.file = str(copies[source])
    for model in {parent for source in copies for parent in source.absolute().parents[:2]}:
        if (model / "LICENSE").is_file():
            shutil.copyfile(model / "LICENSE", folder / f"LICENSE-{model.name}")


def _plain_spec(profiles: Mapping[str, Profile], scene: str | Path | None) -> mujoco.MjSpec:
    spec = world_spec(profiles, scene, visual=True, own_jaws=True)
    spec.option.integrator, spec.option.disableflags = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, 0
    home_rad: dict[str, float] = {}
    for name, profile in profiles.items():
        joints = [prefix_of(name) + joint for joint in profile.arm.joint_names]
        home_rad.update(zip(joints, profile.arm.home_rad, strict=True))
        for j, joint in enumerate(joints):
            _add_drive(spec, joint, profile, j)
        if profile.servo.law == "cascade":  # Its controller compensates for gravity.
            first_link = spec.body(prefix_of(name) + profile.arm.link_names[0])
            for body in (first_link, *first_link.find_all("body")):
                body.gravcomp = 1.0
    model = spec.compile()
    data = mujoco.MjData(model)
    for joint, angle_rad in home_rad.items():
        data.joint(joint).qpos = data.actuator(joint).ctrl = angle_rad
    spec.add_key(name="home", qpos=data.qpos, ctrl=data.ctrl)
    return spec


def _add_drive(spec: mujoco.MjSpec, name: str, profile: Profile, j: int) -> None:
    """Give joint `j` its rotor's inertia, its friction and a position actuator."""
    motor, servo, friction, harness = (
        profile.motor,
        profile.servo,
        profile.friction,
        profile.harness,
    )
    joint, max_nm = spec.joint(name), motor.torque_nm_a[j] * motor.max_current_a[j]
    joint.armature, joint.actgravcomp = motor.inertia_kgm2[j], True
    joint.actfrcrange = -max_nm, max_nm
    if friction.enabled:
        joint.frictionloss, joint.damping[0] = friction.coulomb_nm[j], friction.viscous_nm[j]
    if harness.enabled and (spring := harness.spring_nm_rad[j]):
        joint.stiffness[0] = spring
        joint.springref = harness.rest_rad[j] - harness.bias_nm[j] / spring
    kv = servo.velocity_gain_1_s[j] * motor.inertia_kgm2[j]
    gain_1_s = servo.position_gain_1_s[j]
    if servo.law == "cascade":  # The integral of the velocity error is a position error too.
        gain_1_s += servo.integral_gain_1_s[j]
    actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=kv * gain_1_s, kv=kv)
