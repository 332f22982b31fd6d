"""The types of report.json. docs/reports.md says what each number means.

A residual is real minus simulated, in SI units. None means that a value was not measured, and
`not_measured` then gives the reason.
"""

from typing import Any, Literal, NotRequired, TypedDict

from dvidia_core.statistics import Block
from dvidia_core.traces.trace import Notice
from dvidia_sim.playback.replayer import Reseed

Mode = Literal["replay", "live", "recordings", "namespaces"]
REPLAYED: tuple[Mode, ...] = ("replay", "live")  # In these, the twin ran on the robot's commands.

Relation = Literal["fitted", "same_group", "repeat", "new"]
Outcome = Literal["matched", "missed", "false", "uncompared"]
# By "position", "velocity", "current" and, for an arm that reports it, "torque".
BySignal = dict[str, Block | None]
StreamCounts = dict[str, int | None]


class Message(TypedDict):
    code: str
    message: str


def message_of(notice: Notice) -> Message:
    """Return a notice as a report holds it."""
    return Message(code=notice.code, message=notice.message)


Level = Literal["good", "fair", "poor", "unknown"]


class NextStep(TypedDict):
    reason: str
    command: str  # for a POSIX shell. A word in capitals is for the user to fill in.


class Verdict(TypedDict):
    """What a report's first screen says. Its causes are in the order in which to correct them."""

    level: Level
    sentence: str
    causes: list[Message]
    next_step: NextStep | None


class JudgedError(TypedDict):
    """An RMS error in motion, of "position", "current", "torque" or "tcp".

    On an arm that has hinges too, the names of the slide joints' errors end in "_slide".
    """

    name: str
    unit: str
    rmse: float
    baseline: str | None
    baseline_rmse: float | None
    limit: float | None


class ScoreVerdict(Verdict):
    errors: list[JudgedError]


class Units(TypedDict):
    """The unit of each scored signal, for each joint and for the pooled figures."""

    joints: dict[str, dict[str, str]]
    pooled: dict[str, str]
    pooled_slide: NotRequired[dict[str, str]]


class PoseError(TypedDict):
    translation: Block
    rotation: Block


class TcpError(PoseError):
    source: Literal["logged_pose", "joint_positions"]
    from_joints: PoseError


class JointResiduals(TypedDict):
    """On an arm with both kinds of joint, `pooled` is of the hinges alone."""

    joints: dict[str, BySignal]
    pooled: BySignal
    pooled_slide: NotRequired[BySignal]
    tcp: TcpError | None


class GripperError(TypedDict):
    gap: Block | None


class WrenchError(TypedDict):
    force: Block
    torque: Block


class ToolResiduals(TypedDict):
    gripper: GripperError
    wrench: WrenchError | None


class Residuals(JointResiduals, ToolResiduals):
    pass


class ByMotion(TypedDict):
    moving: BySignal
    rest: BySignal
    moving_slide: NotRequired[BySignal]
    rest_slide: NotRequired[BySignal]


class InMotion(TypedDict):
    duration_s: float
    tcp: Block | None
    gap: Block | None


class Baseline(JointResiduals, ByMotion):
    pass


class DelayedBaseline(Baseline):
    delay_s: float | None


class AllBaselines(TypedDict):
    mirror: Baseline
    delayed_mirror: DelayedBaseline
    menagerie_ur5e: Baseline | None
    on_board: Baseline | None


class BothSides(TypedDict):
    real: float | None
    sim: float | None
    difference: float | None


class Contact(TypedDict):
    onset_s: BothSides | None
    peak_force_n: BothSides | None
    slip_m: BothSides | None
    object: PoseError | None
    force: Block | None


class OperatingConditions(TypedDict):
    joint_speed_rad_s: float | None
    payload_kg: float
    temperature_c: list[float] | None


class Latency(TypedDict):
    age_s: float | None
    jitter_s: float | None


class Clock(TypedDict):
    observable: bool
    source: str | None
    offset_s: float | None
    offset_sigma_s: float | None
    drift_ppm: float | None
    drift_sigma_ppm: float | None


class Lag(TypedDict):
    lag_s: float
    sigma_s: float
    removed: NotRequired[bool]


class ClockStep(TypedDict):
    time_s: float
    size_s: float  # what the later stamps gained
    mended: bool  # whether the reader took it out of the stamps


class FrameOffset(TypedDict):
    xyz_m: list[float]
    rotvec_rad: list[float]
    xyz_sigma_m: list[float | None]
    rotvec_sigma_rad: list[float | None]


class FrameOffsets(TypedDict):
    """It has only `base` and `tool`, both None, unless both sides have a TCP pose."""

    base: FrameOffset | None
    tool: FrameOffset | None
    unobservable: NotRequired[list[str]]
    unobservable_directions: NotRequired[list[list[float]]]
    unexplained_m: NotRequired[float]
    pose_delay_s: NotRequired[float]
    causes: NotRequired[list[Message]]


NO_MARKER = "the recording has no marker's poses"


class DeclaredCamera(TypedDict):
    name: str
    translation_m: float
    rotation_rad: float


class CameraFit(TypedDict):
    """A camera's optical frame in `link`, and its timing, from the poses of a marker."""

    link: Literal["tool0", "base"]
    pose: FrameOffset
    rpy_rad: list[float]
    stamp_offset_s: float
    stamp_offset_sigma_s: float
    latency_s: float | None
    poses: int
    unexplained_m: float
    declared: DeclaredCamera | None


class MoveResponse(TypedDict):
    onset_delay_s: float | None
    overshoot_rad: float
    settling_s: float | None
    ringing_hz: float | None


class Move(TypedDict):
    """If `joint` is a slide joint, its travel and the overshoots are in metres."""

    start_s: float
    end_s: float
    joint: str
    travel_rad: float
    real: MoveResponse
    sim: MoveResponse


class Activation(TypedDict):
    time_s: float
    guard: str
    part: str
    excess: float | None
    unit: str
    cleared_s: float | None


class MatchedActivation(TypedDict):
    guard: str
    time_s: float
    outcome: Outcome
    difference_s: float | None
    real: Activation | None
    sim: Activation | None


class OrderSwap(TypedDict):
    time_s: float
    real_first: str
    sim_first: str


class GuardResults(TypedDict):
    source: str
    matched: int
    missed: int
    false: int
    uncompared: int
    largest_difference_s: float | None
    out_of_order: list[OrderSwap]
    activations: list[MatchedActivation]
    not_run: dict[str, dict[str, str]]  # the reasons, by side and guard


class Streams(TypedDict):
    real: StreamCounts
    sim: StreamCounts | None


class Evidence(TypedDict):
    provenance: str
    synthetic: bool
    held_out: bool | None
    relation: Relation | None
    related_to: str | None
    synthetic_fit: bool
    source_group: str | None
    profile: str
    arm: str
    profile_sha256: str
    origins: dict[str, int]
    fitted_on: list[str]


class ScoreData(Residuals, ByMotion):
    """The report of `score`, the monitor and the demo: `dvidia.report/v1`."""

    schema: str
    mode: Mode
    follows_measured: bool  # If so, every figure that compares motion is None.
    real: str
    sim: str
    start_s: float
    duration_s: float
    units: Units
    motion: InMotion
    contact: Contact
    conditions: OperatingConditions
    latency: Latency
    baselines: AllBaselines | None
    clock: Clock
    lag: Lag | None
    clock_steps: list[ClockStep]
    aligned: Residuals | None
    frames: FrameOffsets
    camera: NotRequired[CameraFit | None]  # Older reports lack it.
    as_stamped: Residuals | None
    moves: list[Move]
    guards: GuardResults
    streams: Streams
    reseeds: list[Reseed]
    residual_model: dict[str, Any] | None
    evidence: Evidence
    warnings: list[Message]
    not_measured: dict[str, str]
    findings: list[str]
    unlisted: dict[str, int]
    verdict: NotRequired[ScoreVerdict]  # Older reports lack it.


class FittedValue(TypedDict):
    path: str
    part: str  # a joint, an axis, or "" for a single number
    value: float
    interval: tuple[float, float] | None  # 95 %; None if it was not identified
    experiment: str
    is_changed: NotRequired[bool]  # from its prior. Older reports lack it.


class Unidentified(TypedDict):
    path: str
    parts: list[str]  # empty if none was identified
    experiment: str


class IdentificationData(TypedDict):
    """The report of `identify`: `dvidia.identification/v1`. Its errors are RMS, by signal."""

    schema: str
    profile: str
    arm: str
    synthetic: bool
    sources: list[dict[str, Any]]
    held_out: str | None
    units: dict[str, str]
    before: dict[str, float | None]
    after: dict[str, float | None]
    without: dict[str, dict[str, float | None]]
    residual_model: dict[str, Any] | None
    values: list[FittedValue]
    unidentified: list[Unidentified]
    warnings: list[Message]
    findings: list[str]
    verdict: NotRequired[Verdict]  # Older reports lack it.
