"""Identifiable parameters, their priors, and the experiments that excite them."""

from enum import Flag, auto
from math import inf
from typing import Literal, NamedTuple

from dvidia_core.arm import Arm


class Excitation(Flag):
    """What happens in a stretch of data. A parameter is fitted only to data that excites it."""

    MOTION = auto()
    SERVO = auto()  # The joint servo was in control.
    SERVOJ = auto()  # Setpoints went through the servoj stage.
    CREEP = auto()  # A joint moved very slowly and steadily.
    HOLDING = auto()
    WARMTH = auto()  # The recordings start at different temperatures.
    LOCKED = auto()  # The output was clamped.
    RINGING = auto()
    CONTACT = auto()
    FAST = auto()  # The servo was in control, and the sample rate shows the arm's lowest modes.


class Parameter(NamedTuple):
    """One key of a profile that can be fitted, and its prior.

    Attributes:
        path: The key, as `section.key`.
        sigma: The prior's standard deviation, in the value's unit or of its logarithm.
        bounds: The lowest and the highest value that a fit may give.
        excited_by: The kinds of data that can identify it.
        experiment: The experiment that would identify it.
        log: Whether the prior is on its logarithm.
        step: The size of a finite difference, in sigmas. It is wide, since stiction is not smooth.
        correlation: The prior's correlation between joints of the same size.
        relative_to_effort: Whether `sigma` is a share of the joint's largest torque.
        shape: Whether it has a number for each joint, one for each axis, or a single one.
        cycles: For an error that repeats with the rotor's angle, the key of its cycles.
        identified_below: It counts as identified once its sigma is below this share of the prior's.
    """

    path: str
    sigma: float
    bounds: tuple[float, float]
    excited_by: Excitation
    experiment: str
    log: bool = False
    step: float = 0.2
    correlation: float = 0.0
    relative_to_effort: bool = False
    shape: Literal["joints", "xyz", "scalar"] = "joints"
    cycles: str = ""
    identified_below: float = 0.7

    @property
    def is_per_joint(self) -> bool:
        return self.shape == "joints"

    def parts(self, arm: Arm) -> tuple[str, ...]:
        """Return the name of each of its numbers."""
        return {"joints": arm.joint_names, "xyz": ("x", "y", "z"), "scalar": ("",)}[self.shape]


_FAST = Excitation.FAST
_SAME_FIRMWARE = 0.99  # Joints of one size run the same loops.
_GEAR, _RIPPLE_RAD = Excitation.LOCKED | Excitation.RINGING | _FAST, 1e-3
_MOTION, _SERVO, _ANY, _POSITIVE = Excitation.MOTION, Excitation.SERVO, (-inf, inf), (1e-9, inf)
PARAMETERS = (
    Parameter(
        "mount.gravity_base_m_s2",
        5,
        (-10, 10),
        _MOTION,
        "general",
        step=0.02,
        shape="xyz",
        identified_below=0.1,
    ),
    Parameter(
        "payload.mass_kg",
        3,
        (0, 40),
        _MOTION,
        "holding",
        step=0.06,
        shape="scalar",
        identified_below=0.3,
    ),
    Parameter("payload.com_tool0_m", 0.08, (-0.5, 0.5), _MOTION, "general", shape="xyz"),
    Parameter(
        "motor.motor_torque_nm_a", 0.2, (0.02, 0.4), _MOTION, "holding", log=True, correlation=0.9
    ),
    Parameter(
        "motor.motor_inertia_kgm2", 0.5, _POSITIVE, _MOTION, "general", log=True, correlation=0.9
    ),
    Parameter("friction.coulomb_nm", 0.7, _POSITIVE, _MOTION, "sweep", log=True, correlation=0.5),
    Parameter("friction.viscous_nm", 0.7, _POSITIVE, _MOTION, "sweep", log=True, correlation=0.5),
    Parameter(
        "friction.viscous_exponent", 0.35, (0.15, 1), _MOTION, "sweep", log=True, correlation=0.7
    ),
    Parameter("friction.load_share", 0.04, (0, 0.4), _MOTION, "holding", correlation=0.7),
    Parameter("friction.breakaway_ratio", 0.2, (1, 3), Excitation.CREEP, "sweep", correlation=0.5),
    Parameter(
        "friction.stribeck_rad_s",
        0.7,
        (5e-4, 0.1),
        Excitation.CREEP,
        "sweep",
        log=True,
        correlation=0.7,
    ),
    Parameter("servo.delay_s", 1e-3, (0, 0.1), _SERVO, "general", correlation=0.5, step=0.05),
    *(
        Parameter(
            f"servo.{loop}_gain_1_s", sigma, bounds, _SERVO, "steps", True, step, _SAME_FIRMWARE
        )
        for loop, sigma, bounds, step in (
            ("position", 0.7, (3, 200), 0.2),
            ("link", 0.7, (1, 100), 0.2),
            ("velocity", 0.6, (40, 900), 0.2),
            ("integral", 0.8, (0.5, 100), 0.3),
        )
    ),
    *(
        Parameter(
            f"servo.{part}_feedforward", 0.5, (0, 1.5), _SERVO, "steps", correlation=_SAME_FIRMWARE
        )
        for part in ("link", "rotor", "friction")
    ),
    Parameter("servo.current_lag_s", 1e-3, (0, 0.004), _FAST, "steps", correlation=_SAME_FIRMWARE),
    Parameter("friction.presliding_rad", 2, (2e-5, 5e-3), _FAST, "steps", log=True, step=0.15),
    Parameter("velocity_sensor.delay_s", 2e-3, (0, 0.02), _SERVO, "steps", correlation=0.8),
    Parameter("servo.standstill_share", 0.35, (0, 1), _SERVO, "holding", correlation=0.5),
    Parameter(
        "servo.standstill_fade_s", 1.3, (0.1, 1000), _SERVO, "holding", log=True, correlation=0.7
    ),
    Parameter(
        "current_sensor.delay_s", 1.5e-3, (0, 0.02), _SERVO, "steps", correlation=0.9, step=0.1
    ),
    Parameter("harness.bias_nm", 0.01, _ANY, _MOTION, "holding", relative_to_effort=True),
    Parameter(
        "harness.spring_nm_rad",
        0.01,
        (0, inf),
        Excitation.HOLDING,
        "holding",
        relative_to_effort=True,
    ),
    *(
        Parameter(
            f"ripple.{source}_{part}_rad",
            sigma_rad,
            (-_RIPPLE_RAD, _RIPPLE_RAD),
            _SERVO,
            "sweep",
            step=0.3,
            cycles=f"ripple.{harmonic}_cycles",
        )
        for source, harmonic, sigma_rad in (
            ("gear", "gear", 1.5e-4),
            ("transmission", "gear", 1e-4),
            ("transmission2", "gear2", 5e-5),
        )
        for part in ("cos", "sin")
    ),
    *(
        Parameter(
            f"ripple.{source}_{part}_nm",
            0.012,
            _ANY,
            _SERVO,
            "sweep",
            relative_to_effort=True,
            step=0.3,
            cycles=f"ripple.{source}_cycles",
        )
        for source in ("gear", "motor", "motor2")
        for part in ("cos", "sin")
    ),
    Parameter(
        "heat.viscous_1_k",
        0.01,
        (-0.08, 0.02),
        Excitation.WARMTH,
        "sweep, cold and warm",
        correlation=0.8,
    ),
    *(
        Parameter(
            f"stiffness.k{zone}_nm_rad",
            0.6,
            _POSITIVE,
            _GEAR,
            "locked",
            log=True,
            correlation=0.5,
            step=0.03,
        )
        for zone in "123"
    ),
    *(
        Parameter(
            f"stiffness.t{zone}_nm",
            0.5,
            _POSITIVE,
            Excitation.LOCKED,
            "locked",
            log=True,
            step=0.06,
        )
        for zone in "12"
    ),
    Parameter("stiffness.damping_nms_rad", 1, _POSITIVE, _GEAR, "chirp", log=True, correlation=0.5),
    Parameter(
        "hysteresis.lost_motion_rad", 5e-4, (0, 0.01), _GEAR, "locked", correlation=0.5, step=0.05
    ),
    Parameter(
        "backlash.width_rad",
        5e-3,
        (0, 0.05),
        _GEAR & ~_FAST,
        "locked",
        step=0.01,
        identified_below=0.1,
    ),
    Parameter(
        "servoj.delay_s", 0.01, (0, 0.1), Excitation.SERVOJ, "steps", step=0.02, shape="scalar"
    ),
    Parameter(
        "servoj.lookahead_s",
        0.5,
        (0.01, 0.2),
        Excitation.SERVOJ,
        "steps",
        log=True,
        step=0.02,
        shape="scalar",
    ),
    Parameter(
        "servoj.gain_1_s2",
        0.7,
        (100, 2000),
        Excitation.SERVOJ,
        "steps",
        log=True,
        step=0.05,
        shape="scalar",
    ),
    Parameter(
        "collision.scene_friction",
        0.7,
        (0.02, 3),
        Excitation.CONTACT,
        "a slide over the scene",
        log=True,
        shape="scalar",
    ),
    Parameter(
        "collision.scene_time_s",
        1,
        (0.002, 0.2),
        Excitation.CONTACT,
        "a press on the scene",
        log=True,
        step=0.05,
        shape="scalar",
    ),
)
ENCODER_ERROR = ("ripple.gear_cos_rad", "ripple.gear_sin_rad")
# While the arm rings, one joint's values of these affect every other joint.
COUPLED = ("stiffness.", "hysteresis.", "backlash.", "ripple.transmission_")
# For each stage, the parameters of other stages whose errors carry over into its own.
_DRIVE = ("motor.", "friction.coulomb", "friction.load")
CARRIED_OVER = {
    Excitation.SERVO: ("motor.",),
    Excitation.LOCKED: (*_DRIVE, "payload.mass", "friction.viscous_nm", "friction.breakaway"),
    Excitation.RINGING: (*_DRIVE, "payload.mass", "stiffness.k", "hysteresis."),
    Excitation.CREEP: _DRIVE,
}
