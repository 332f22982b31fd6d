"""The schema of a gate's YAML file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from dvidia_core.config import Fraction, Number, Positive, Section
from dvidia_core.io.yaml_file import read_versioned, validated

SCHEMA = "dvidia.gate/v1"
BUDGETS = ("trajectory", "contact", "timing", "ranking")
_BUNDLED = Path(__file__).parent / "default.yaml"


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("must be [lowest, highest]")
    return ends


Limit = Positive | None
Span = Annotated[tuple[Number, Number], AfterValidator(_ordered)] | None
Label = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]


class TrajectoryLimits(Section):
    position_rad: Limit = None
    current_a: Limit = None
    torque_nm: Limit = None  # For an arm that reports torque in place of current.
    tcp_m: Limit = None
    gap_m: Limit = None


class ContactLimits(Section):
    force_n: Limit = None
    peak_force_n: Limit = None
    onset_s: Limit = None
    slip_m: Limit = None
    object_m: Limit = None


class TimingLimits(Section):
    sensing_s: Limit = None
    transport_s: Limit = None
    actuation_s: Limit = None
    stopping_s: Limit = None


class RankingLimits(Section):
    mmrv: Fraction | None = None
    min_pearson: Fraction | None = None
    min_spearman: Fraction | None = None


class OperatingEnvelope(Section):
    """The conditions that the physical data must cover."""

    joint_speed_rad_s: Limit = None
    payload_kg: Span = None
    temperature_c: Span = None


class PolicyLimits(Section):
    force_n: Limit = None
    min_success: Annotated[Fraction, Field(lt=1)] | None = None
    stopped_share: Fraction | None = None
    drills: tuple[Label, ...] = ()


class GateThresholds(Section):
    """What a release must meet. A limit that is None is not checked."""

    trajectory: TrajectoryLimits = TrajectoryLimits()
    contact: ContactLimits = ContactLimits()
    timing: TimingLimits = TimingLimits()
    ranking: RankingLimits = RankingLimits()
    envelope: OperatingEnvelope = OperatingEnvelope()
    policy: PolicyLimits = PolicyLimits()
    min_motion_s: Positive = 10.0  # The total over all admissible reports.
    task: Label | None = None  # By default it is the drills' task, or else the first sweep's.
    # The user declares which data comes from the physical robot, and from which lineage.
    lineage: Label | None = None
    physical: dict[Label, Label] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_its_lineage(self) -> Self:
        if self.physical and not self.lineage:
            raise ValueError("`physical` needs `lineage`, the name of the present one")
        return self

    def with_drills(self, drills: Sequence[str]) -> "GateThresholds":
        """Return these limits, asking for another task's drills."""
        policy = self.policy.model_copy(update={"drills": tuple(drills)})
        return self.model_copy(update={"policy": policy})

    def limits(self) -> dict[str, object]:
        """Return the limits that are set, keyed by `section.key`."""
        others = {"lineage", "physical", "min_motion_s", "task"}
        sections = self.model_dump(mode="json", exclude=others, exclude_defaults=True)
        limits = {f"{name}.{key}": v for name, own in sections.items() for key, v in own.items()}
        if "trajectory" in sections:
            limits["trajectory.min_motion_s"] = self.min_motion_s
        return limits


def load_thresholds(path: Path | None = None) -> GateThresholds:
    path = path or _BUNDLED
    # A section whose lines are all commented out is ignored.
    entries = {k: v for k, v in read_versioned(path, SCHEMA).items() if v is not None}
    return validated(GateThresholds, entries, path)
