"""The numbers that a fit varies, as one vector: each from its prior, in the prior's sigmas."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import KINDS, Excitation, Kind

GRAVITY, GRAVITY_M_S2 = "mount.gravity_base_m_s2", 9.81
LEVEL_M_S2 = 0.3  # a mount that is two degrees off
_RISING = (("k1_nm_rad", "k2_nm_rad", "k3_nm_rad"), ("t1_nm", "t2_nm"))


class Unknown(NamedTuple):
    kind: Kind
    column: int

    @property
    def name(self) -> str:
        """As a profile's `fit` has it."""
        name = self.kind.path + (f"[{self.column}]" if self.kind.parts > 1 else "")
        return f"log({name})" if self.kind.log else name

    @property
    def part(self) -> str:
        return {6: JOINTS, 3: "xyz", 1: [""]}[self.kind.parts][self.column]


def value_of(profile: Profile, path: str) -> Any:
    section, key = path.split(".")
    return getattr(getattr(profile, section), key)


def unknowns_of(kinds: Iterable[Kind]) -> list[Unknown]:
    return [Unknown(kind, index) for kind in kinds for index in range(kind.parts)]


class Unknowns:
    """Those that the data `shows`, and those of the fit that `prior` came from."""

    def __init__(self, prior: Profile, shows: Excitation) -> None:
        earlier = {name: i for i, name in enumerate(prior.fit.unknowns if prior.fit else ())}
        self.kinds = [k for k in KINDS if k.shown_by & shows or Unknown(k, 0).name in earlier]
        self.prior, self.all = prior, unknowns_of(self.kinds)
        self._log = np.array([each.kind.log for each in self.all])
        effort_nm = prior.arm.max_effort_nm
        self.sigma = np.array([k.sigma * (effort_nm[i] if k.of_effort else 1) for k, i in self.all])
        low, high = np.transpose([each.kind.bounds for each in self.all])
        high[self.of("servo.velocity_gain_1_s")] = 0.9 / max(prior.step_s, 1e-3)
        self._given = np.array([np.ravel(value_of(prior, k.path))[i] for k, i in self.all])
        self._centre = self._warped(self._given.clip(low, high))
        self.lower, self.upper = (self.vector(ends) for ends in (low, high))

        self.useful = np.array([each.kind.useful for each in self.all])
        same_size = np.equal.outer(effort_nm, effort_nm)
        self.covariance = np.eye(len(self.all))
        for kind in (kind for kind in self.kinds if kind.alike):
            block = np.ix_(*[self.of(kind.path)] * 2)
            self.covariance[block] = np.maximum(kind.alike * same_size, np.eye(6))
        if prior.fit and (known := [i for i, u in enumerate(self.all) if u.name in earlier]):
            factor = prior.fit.cholesky[[earlier[self.all[i].name] for i in known]]
            factor /= self.sigma[known, None]
            self.covariance[np.ix_(known, known)] = factor @ factor.T + 1e-12 * np.eye(len(known))

    def trust_the_mount(self) -> None:
        """Once the data is known to bear it out, a wide prior would only blur everything else."""
        gravity = np.ix_(*[self.of(GRAVITY)] * 2)
        share = LEVEL_M_S2 / self.sigma[gravity[0][0, 0]]
        if np.diag(self.covariance[gravity]).min() > share**2:
            self.covariance[gravity] = share**2 * np.eye(3)
            self.useful[self.of(GRAVITY)] = share * Kind._field_defaults["useful"]

    def of(self, path: str) -> list[int]:
        return [i for i, each in enumerate(self.all) if each.kind.path == path]

    def vector(self, values: Floats) -> Floats:
        return np.asarray((self._warped(values) - self._centre) / self.sigma)

    def values(self, x: Floats) -> Floats:
        warped = self._centre + self.sigma * x
        return np.asarray(np.where(self._log, np.exp(warped * self._log), warped))

    def changes(self, x: Floats) -> dict[str, dict[str, Any]]:
        """What `changed` needs to make the profile at `x`."""
        values, found = self.values(x.clip(self.lower, self.upper)), dict[str, dict[str, Any]]()
        values = values.clip(*np.transpose([each.kind.bounds for each in self.all]))
        values, start = np.where(x == 0, self._given, values), 0
        for kind in self.kinds:
            section, key = kind.path.split(".")
            own, start = values[start : start + kind.parts], start + kind.parts
            found.setdefault(section, {})[key] = own.tolist() if kind.parts > 1 else float(own[0])
        if gear := found.get("stiffness"):
            for keys in (keys for keys in _RISING if keys[0] in gear):
                rising = np.maximum.accumulate([gear[key] for key in keys])
                gear |= dict(zip(keys, rising.tolist(), strict=True))
        return found

    def _warped(self, values: Floats) -> Floats:
        return np.where(self._log, np.log(np.where(self._log, values, 1.0)), values)
