"""Ensembles of plausible robots. Causes such as wear are drawn, and several values follow each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from scipy.special import ndtr

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import Unknowns

Kind = Literal["causes", "fit", "none"]
ROBOT_CAUSES = {"temperature_c": (15.0, 60.0), "wear": (0.0, 1.0)}
TASK_CAUSES = {
    "delay_steps": (0.5, 4.5),  # It is rounded.
    "fixture_x_m": (-0.0004, 0.0004),
    "fixture_y_m": (-0.0004, 0.0004),
    "friction_lot": (0.8, 1.25),
}
NEARBY = 0.3  # how far an ensemble around one member spreads, as a share of the whole one's spread
_OWN_WEAR = 0.25  # the share of a joint's wear that the others do not have


class Member(NamedTuple):
    """One robot in one cell. A cause that is left out has the profile's or the scene's value."""

    profile: Profile
    causes: Mapping[str, float]
    seed: int  # of its sensors' noise, and of whatever its task draws
    nominal: Profile | None = None  # the controller's model, if that differs from the plant


@dataclass(frozen=True)
class Ensemble:
    """A distribution of robots. Each member is a function of a standard normal point."""

    profile: Profile
    kind: Kind
    has_task: bool = True
    centre: tuple[float, ...] = field(default=(), repr=False)  # a point to stay near

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(
                self.kind, "is not an ensemble", suggest(str(self.kind), get_args(Kind))
            )
        if self.kind == "fit" and default_kind(self.profile) != "fit":
            cause = "has no covariance to draw from"
            raise InputError(self.profile.name, cause, "fit it with dvidia identify, or use causes")

    def point(self, random: np.random.Generator) -> Floats:
        """Draw a point, near `centre` if there is one."""
        own = len(ROBOT_CAUSES) + self.profile.arm.joint_count
        if self.kind == "fit":
            own = len(self._unknowns.all)
        point = random.standard_normal(len(TASK_CAUSES) + own)
        if not self.centre:
            return point
        return np.asarray(np.sqrt(1 - NEARBY**2) * np.array(self.centre) + NEARBY * point)

    def member(self, point: Floats, seed: int) -> Member:
        """Return the robot at `point`."""
        if self.kind == "none":
            return Member(self.profile, {}, seed)
        task, own = np.split(point, [len(TASK_CAUSES)])
        causes = _uniform(TASK_CAUSES, task)
        causes["delay_steps"] = round(causes["delay_steps"])
        profile, drawn = self._fitted(own) if self.kind == "fit" else self._aged(own)
        return Member(profile, (causes if self.has_task else {}) | drawn, seed, self._plain)

    @cached_property
    def _unknowns(self) -> Unknowns:
        return Unknowns(self.profile, Excitation(0))

    @cached_property
    def _plain(self) -> Profile:
        """The profile without its fit and origins, which are slow to copy and never simulated."""
        return self.profile.model_copy(update={"fit": None, "origins": {}})

    def _fitted(self, point: Floats) -> tuple[Profile, dict[str, float]]:
        unknowns = self._unknowns
        x = (np.linalg.cholesky(unknowns.covariance) @ point).clip(unknowns.lower, unknowns.upper)
        names = (f"{each.parameter.path} {each.part}".strip() for each in unknowns.all)
        values = dict(zip(names, unknowns.values(x).tolist(), strict=True))
        return changed(self._plain, **unknowns.changes(x)), values

    def _aged(self, point: Floats) -> tuple[Profile, dict[str, float]]:
        shared, per_joint = np.split(point, [len(ROBOT_CAUSES)])
        causes = _uniform(ROBOT_CAUSES, shared)
        wear = (1 - _OWN_WEAR) * causes["wear"] + _OWN_WEAR * ndtr(per_joint)
        warmth = np.interp(causes["temperature_c"], ROBOT_CAUSES["temperature_c"], (0, 1))
        factors = {
            **{f"stiffness.k{zone}_nm_rad": 1.15 - 0.3 * wear for zone in "123"},
            "backlash.width_rad": 0.5 * 4**wear,
            "hysteresis.lost_motion_rad": 0.5 * 4**wear,
            "friction.coulomb_nm": 0.75 + 0.5 * wear,
            "friction.stribeck_rad_s": 0.75 + 0.5 * warmth,  # Thin grease needs more speed.
            # With what the plant itself makes of the temperature, this spans 0.90 to 1.02.
            "motor.motor_torque_nm_a": 1.008 - 0.07 * wear,
        }
        changes: dict[str, dict[str, Any]] = {"heat": {"start_c": causes["temperature_c"]}}
        for path, factor in factors.items():
            section, key = path.split(".")
            value = factor * np.array(getattr(getattr(self.profile, section), key))
            changes.setdefault(section, {})[key] = value.tolist()
        return changed(self._plain, **changes), causes


class Draw(NamedTuple):
    """The robots of one episode, by name. With several, a robot's causes have its name."""

    members: Mapping[str, Member]
    causes: Mapping[str, float]
    seed: int

    @classmethod
    def nominal(
        cls, profiles: Mapping[str, Profile], seed: int, causes: Mapping[str, float] | None = None
    ) -> "Draw":
        """Return the robots as their profiles have them."""
        return cls({n: Member(p, {}, seed) for n, p in profiles.items()}, causes or {}, seed)

    def with_causes(self, causes: Mapping[str, float]) -> "Draw":
        """Return it with other values for the cell's causes. Raises `ValueError` for others."""
        for name in causes.keys() - TASK_CAUSES.keys():
            raise ValueError(f"{name} is not a cause of the cell; {suggest(name, TASK_CAUSES)}")
        return self._replace(causes={**self.causes, **causes})


@dataclass(frozen=True)
class CellEnsemble:
    """An ensemble for each robot of a cell. Their points are joined, in order."""

    ensembles: Mapping[str, Ensemble]

    @classmethod
    def of(
        cls, profiles: Mapping[str, Profile], kind: Kind | None, *, has_task: bool = True
    ) -> "CellEnsemble":
        """The causes of the cell, such as the fixture's place, are drawn with the first robot."""
        return cls(
            {
                name: Ensemble(profile, kind or default_kind(profile), has_task and index == 0)
                for index, (name, profile) in enumerate(profiles.items())
            }
        )

    @property
    def kind(self) -> Kind:
        return next(iter(self.ensembles.values())).kind

    @property
    def centre(self) -> list[float]:
        return [value for each in self.ensembles.values() for value in each.centre]

    def around(self, point: Sequence[float]) -> "CellEnsemble":
        """Return an ensemble that stays near a point. Raises `ValueError` if it is another's."""
        sizes = [len(each.point(np.random.default_rng(0))) for each in self.ensembles.values()]
        if len(point) != sum(sizes):
            raise ValueError("the point has another size")
        centres = np.split(np.array(point, float), np.cumsum(sizes)[:-1])
        pairs = zip(self.ensembles.items(), centres, strict=True)
        return CellEnsemble({n: replace(e, centre=tuple(c.tolist())) for (n, e), c in pairs})

    def draw(self, random: np.random.Generator) -> tuple[Draw, Floats]:
        """Return an episode's robots, and their point."""
        points = {name: each.point(random) for name, each in self.ensembles.items()}
        seed = int(random.integers(2**31))
        members = {name: each.member(points[name], seed) for name, each in self.ensembles.items()}
        causes = {
            cause if cause in TASK_CAUSES or not name else f"{name}/{cause}": value
            for name, member in members.items()
            for cause, value in member.causes.items()
        }
        return Draw(members, causes, seed), np.concatenate([*points.values()])


def default_kind(profile: Profile) -> Kind:
    """Return "fit" for a profile that has a covariance to draw from, and otherwise "causes"."""
    return "fit" if profile.fit and profile.fit.unknowns else "causes"


def _uniform(ranges: Mapping[str, tuple[float, float]], point: Floats) -> dict[str, float]:
    pairs = zip(ranges.items(), ndtr(point).tolist(), strict=True)
    return {name: low + (high - low) * share for (name, (low, high)), share in pairs}
