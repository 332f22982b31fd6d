"""What can be fitted, what is believed of each beforehand, and what shows it."""

from enum import Flag, auto
from math import inf
from typing import NamedTuple


class Excitation(Flag):
    """What a stretch of data can tell of. Only then is a value set free."""

    MOTION = auto()
    SERVO = auto()  # The joint servo was in control.
    SERVOJ = auto()
    CREEP = auto()
    HOLDING = auto()
    WARMTH = auto()
    LOCKED = auto()
    RINGING = auto()
    CONTACT = auto()


class Kind(NamedTuple):
    path: str
    sigma: float  # of the prior: in the value's unit, or of its logarithm
    bounds: tuple[float, float]
    shown_by: Excitation
    experiment: str  # that would find it
    log: bool = False
    step: float = 0.2  # of a finite difference, in sigmas; wide, since sticking makes it rough
    alike: float = 0.0  # the prior's correlation between joints of one size
    of_effort: bool = False  # Sigma is a share of the joint's largest torque.
    parts: int = 6  # Six are the joints. One is a single number, or one for all joints.
    useful: float = 0.7  # It counts as identified once its sigma is below this share.


_GEAR, _RIPPLE_RAD = Excitation.LOCKED | Excitation.RINGING, 1e-3
_M, _S, _ANY, _PLUS = Excitation.MOTION, Excitation.SERVO, (-inf, inf), (1e-9, inf)
KINDS = (
    Kind("mount.gravity_base_m_s2", 5, (-10, 10), _M, "general", step=0.02, parts=3, useful=0.1),
    Kind("payload.mass_kg", 3, (0, 40), _M, "holding", step=0.06, parts=1, useful=0.3),
    Kind("payload.com_tool0_m", 0.08, (-0.5, 0.5), _M, "general", parts=3),
    Kind("motor.motor_torque_nm_a", 0.2, (0.02, 0.4), _M, "holding", log=True, alike=0.9),
    Kind("motor.motor_inertia_kgm2", 0.5, _PLUS, _M, "general", log=True, alike=0.9),
    Kind("friction.coulomb_nm", 0.7, _PLUS, _M, "sweep", log=True, alike=0.5),
    Kind("friction.viscous_nm", 0.7, _PLUS, _M, "sweep", log=True, alike=0.5),
    Kind("friction.viscous_exponent", 0.35, (0.15, 1), _M, "sweep", log=True, alike=0.7),
    Kind("friction.load_share", 0.04, (0, 0.4), _M, "holding", alike=0.7),
    Kind("friction.breakaway_ratio", 0.2, (1, 3), Excitation.CREEP, "sweep", alike=0.5),
    Kind(
        "friction.stribeck_rad_s", 0.7, (5e-4, 0.1), Excitation.CREEP, "sweep", log=True, alike=0.7
    ),
    Kind("servo.delay_s", 1e-3, (0, 0.1), _S, "general", alike=0.5, step=0.05),
    Kind("servo.position_gain_1_s", 0.7, (3, 200), _S, "steps", log=True, alike=0.8),
    Kind("servo.velocity_gain_1_s", 0.6, (40, 900), _S, "steps", log=True, alike=0.8),
    Kind("servo.integral_gain_1_s", 0.8, (0.5, 100), _S, "steps", log=True, alike=0.8, step=0.3),
    Kind("servo.standstill_share", 0.35, (0, 1), _M, "holding", alike=0.5),
    Kind("servo.standstill_fade_s", 1.3, (0.1, 1000), _M, "holding", log=True, alike=0.7),
    Kind("current_sensor.delay_s", 1.5e-3, (0, 0.02), _S, "steps", alike=0.9, step=0.1),
    Kind("harness.bias_nm", 0.01, _ANY, _M, "holding", of_effort=True),
    Kind("harness.spring_nm_rad", 0.01, (0, inf), Excitation.HOLDING, "holding", of_effort=True),
    *(
        Kind(f"ripple.gear_{part}_rad", 1.5e-4, (-_RIPPLE_RAD, _RIPPLE_RAD), _S, "sweep", step=0.3)
        for part in ("cos", "sin")
    ),
    *(
        Kind(f"ripple.{source}_{part}_nm", 0.012, _ANY, _S, "sweep", of_effort=True, step=0.3)
        for source in ("gear", "motor")
        for part in ("cos", "sin")
    ),
    Kind(
        "heat.viscous_1_k",
        0.01,
        (-0.08, 0.02),
        Excitation.WARMTH,
        "sweep, cold and warm",
        alike=0.8,
    ),
    *(
        Kind(
            f"stiffness.k{zone}_nm_rad", 0.6, _PLUS, _GEAR, "locked", log=True, alike=0.5, step=0.03
        )
        for zone in "123"
    ),
    *(
        Kind(f"stiffness.t{zone}_nm", 0.5, _PLUS, Excitation.LOCKED, "locked", log=True, step=0.06)
        for zone in "12"
    ),
    Kind("stiffness.damping_nms_rad", 1, _PLUS, _GEAR, "chirp", log=True, alike=0.5),
    Kind("hysteresis.lost_motion_rad", 5e-4, (0, 0.01), _GEAR, "locked", alike=0.5, step=0.05),
    Kind("backlash.width_rad", 5e-3, (0, 0.05), _GEAR, "locked", step=0.01, useful=0.1),
    Kind("servoj.delay_s", 0.01, (0, 0.1), Excitation.SERVOJ, "steps", step=0.02, parts=1),
    Kind(
        "servoj.lookahead_s",
        0.5,
        (0.01, 0.2),
        Excitation.SERVOJ,
        "steps",
        log=True,
        step=0.02,
        parts=1,
    ),
    Kind(
        "servoj.gain_1_s2",
        0.7,
        (100, 2000),
        Excitation.SERVOJ,
        "steps",
        log=True,
        step=0.05,
        parts=1,
    ),
    Kind(
        "collision.scene_friction",
        0.7,
        (0.02, 3),
        Excitation.CONTACT,
        "a slide over the scene",
        log=True,
        parts=1,
    ),
    Kind(
        "collision.scene_time_s",
        1,
        (0.002, 0.2),
        Excitation.CONTACT,
        "a press on the scene",
        log=True,
        step=0.05,
        parts=1,
    ),
)
# In a ringing arm, one joint's values of these show in every other.
COUPLED = ("stiffness.", "hysteresis.", "backlash.")
# What each stage's fit rests on, of the others' values.
_DRIVE = ("motor.", "friction.coulomb", "friction.load")
CARRIED_OVER = {
    Excitation.SERVO: ("motor.",),
    Excitation.LOCKED: (*_DRIVE, "payload.mass", "friction.viscous_nm", "friction.breakaway"),
    Excitation.RINGING: (*_DRIVE, "payload.mass", "stiffness.k", "hysteresis."),
    Excitation.CREEP: _DRIVE,
}
