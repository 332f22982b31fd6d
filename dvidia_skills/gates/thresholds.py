"""A gate's file."""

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


class Trajectory(Section):
    position_rad: Limit = None
    current_a: Limit = None
    tcp_m: Limit = None
    gap_m: Limit = None


class ContactLimits(Section):
    force_n: Limit = None
    peak_force_n: Limit = None
    onset_s: Limit = None
    slip_m: Limit = None
    object_m: Limit = None


class Timing(Section):
    sensing_s: Limit = None
    transport_s: Limit = None
    actuation_s: Limit = None
    stopping_s: Limit = None


class Ranking(Section):
    mmrv: Fraction | None = None
    min_pearson: Fraction | None = None
    min_spearman: Fraction | None = None


class Envelope(Section):
    joint_speed_rad_s: Limit = None
    payload_kg: Span = None
    temperature_c: Span = None


class Policy(Section):
    force_n: Limit = None
    min_success: Annotated[Fraction, Field(lt=1)] | None = None
    stopped_share: Fraction | None = None
    drills: tuple[Label, ...] = ()


class Thresholds(Section):
    trajectory: Trajectory = Trajectory()
    contact: ContactLimits = ContactLimits()
    timing: Timing = Timing()
    ranking: Ranking = Ranking()
    envelope: Envelope = Envelope()
    policy: Policy = Policy()
    min_motion_s: Positive = 10.0  # in all the reports that count
    task: Label | None = None  # None for that of the drills, or else of the first sweep
    # A person's word: which data is of the physical robot, and of which of its lineages.
    lineage: Label | None = None
    physical: dict[Label, Label] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_its_lineage(self) -> Self:
        if self.physical and not self.lineage:
            raise ValueError("`physical` needs `lineage`, the name of the present one")
        return self

    def limits(self) -> dict[str, object]:
        """Those that are set, by `section.key`."""
        others = {"lineage", "physical", "min_motion_s", "task"}
        sections = self.model_dump(mode="json", exclude=others, exclude_defaults=True)
        limits = {f"{name}.{key}": v for name, own in sections.items() for key, v in own.items()}
        if "trajectory" in sections:
            limits["trajectory.min_motion_s"] = self.min_motion_s
        return limits


def load_thresholds(path: Path | None = None) -> Thresholds:
    path = path or _BUNDLED
    # A heading whose lines are all commented out is as if it were not there.
    entries = {k: v for k, v in read_versioned(path, SCHEMA).items() if v is not None}
    return validated(Thresholds, entries, path)
