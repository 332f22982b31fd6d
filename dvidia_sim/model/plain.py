"""The twin as MJCF that any MuJoCo can run: what is left of it without the kernel."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import mujoco
import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_hw.ur.joints import JOINTS, LINKS
from dvidia_sim.model import menagerie
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.profile.schema import SENSORS, Profile

MODEL = "twin.xml"
_LOST = {
    "stiffness": "The gears' stiffness and damping: each rotor is fixed to its link, as armature.",
    "hysteresis": "The gears' hysteresis.",
    "backlash": "Backlash.",
    "friction": "Friction's breakaway, load dependence and power law. Dry friction creeps.",
    "ripple": "Gear and motor ripple.",
    "heat": "Heat, and the bus voltage's limit on current.",
    "harness": "The cables' table, hysteresis and soft stops. Their spring stays.",
    "servoj": "The servoj stage: a control is a target, and no setpoint.",
    "gripper": "The 2F-85's speed, force, delay and registers. It has Menagerie's actuator.",
    "safety": "Protective stops.",
}


def losses(profile: Profile) -> Iterator[str]:
    yield "The servos' integral, feed-forward and delay: each is a PD loop that bears no weight."
    yield from (loss for section, loss in _LOST.items() if getattr(profile, section).enabled)
    if any(getattr(profile, section).enabled for section in SENSORS):
        yield "The sensors' noise, delay, filters and resolution."
    if profile.residual:
        yield "The learned correction of the currents."


def write_mjcf(profile: Profile, folder: Path) -> Path:
    """With its meshes and their licences, in a new folder. Returns the model's path."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(folder, "exists already", "name a new folder")
    spec = _spec(profile)
    with replacing(folder) as scratch:
        (scratch / "assets").mkdir(parents=True)
        for mesh in spec.meshes:
            source = Path(mesh.file)
            if not source.is_absolute():
                source = menagerie.root() / Path(menagerie.ROBOTIQ_2F85).parent / "assets" / source
            model = source.parents[1]
            mesh.file = str(shutil.copyfile(source, scratch / "assets" / source.name).absolute())
            shutil.copyfile(model / "LICENSE", scratch / "assets" / f"LICENSE-{model.name}")
        text = spec.to_xml().replace(f"{escape(str(scratch.absolute()))}/", "")
        lines = [f"Made by dvidia from a profile with hash {profile.sha256}. It lacks:"]
        lines += [f"  {loss}" for loss in losses(profile)]
        lines += ["It was fitted to synthetic data."] * bool(profile.fit and profile.fit.synthetic)
        (scratch / MODEL).write_text("<!--\n{}\n-->\n{}".format("\n".join(lines), text), "utf-8")
    return folder / MODEL


def _spec(profile: Profile) -> mujoco.MjSpec:
    spec = plant_spec(profile, visual=True, own_jaws=True)
    spec.option.integrator, spec.option.disableflags = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, 0
    motor, servo, friction, harness = (
        profile.motor,
        profile.servo,
        profile.friction,
        profile.harness,
    )
    jaws = [*spec.actuators]
    for j, name in enumerate(JOINTS):
        joint, most_nm = spec.joint(name), motor.torque_nm_a[j] * motor.max_current_a[j]
        joint.armature, joint.actgravcomp = motor.inertia_kgm2[j], True
        joint.actfrcrange = -most_nm, most_nm
        if friction.enabled:
            joint.frictionloss, joint.damping[0] = friction.coulomb_nm[j], friction.viscous_nm[j]
        if harness.enabled and (spring := harness.spring_nm_rad[j]):
            joint.stiffness[0] = spring
            joint.springref = harness.rest_rad[j] - harness.bias_nm[j] / spring
        # The part of the P and PI cascade that acts at once.
        kv = servo.velocity_gain_1_s[j] * motor.inertia_kgm2[j]
        kp = kv * (servo.position_gain_1_s[j] + servo.integral_gain_1_s[j])
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=kp, kv=kv)
    for body in (shoulder := spec.body(LINKS[0]), *shoulder.find_all("body")):
        body.gravcomp = 1.0
    home_rad = np.array(profile.arm.home_rad)
    rest = np.zeros(len(spec.joints) - len(JOINTS))
    spec.add_key(name="home", qpos=np.r_[home_rad, rest], ctrl=np.r_[[0.0] * len(jaws), home_rad])
    return spec
