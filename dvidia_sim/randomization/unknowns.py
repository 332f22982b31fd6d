"""The numbers that a fit varies, as one vector.

Each entry is a distance from the prior's value, in the prior's sigmas.
"""

from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation, Parameter
from dvidia_sim.randomization.priors import parameters_for, value_of

GRAVITY, GRAVITY_M_S2 = "mount.gravity_base_m_s2", 9.81
LEVEL_M_S2 = 0.3  # The error in gravity of a mount that is two degrees off.
_MAX_SLOPE = 0.17  # of each term of an error against the angle, to keep their sum within bounds
_RISING = (("k1_nm_rad", "k2_nm_rad", "k3_nm_rad"), ("t1_nm", "t2_nm"))


class Unknown(NamedTuple):
    """One number of a parameter. `part` names the joint or the axis of its `column`."""

    parameter: Parameter
    column: int = 0
    part: str = ""

    @property
    def name(self) -> str:
        """Its name in a profile's `fit.unknowns`."""
        name = self.parameter.path
        if self.parameter.shape != "scalar":
            name += f"[{self.column}]"
        return f"log({name})" if self.parameter.log else name


class Unknowns:
    """The unknowns that `excitation` can identify, and those of the fit that gave `prior`."""

    def __init__(self, prior: Profile, excitation: Excitation) -> None:
        earlier = {name: i for i, name in enumerate(prior.fit.unknowns if prior.fit else ())}
        self.prior = prior
        self.parameters = [
            parameter
            for parameter in parameters_for(prior)
            if parameter.excited_by & excitation or Unknown(parameter).name in earlier
        ]
        self.all = [
            Unknown(parameter, column, part)
            for parameter in self.parameters
            for column, part in enumerate(parameter.parts(prior.arm))
        ]
        self._log = np.array([each.parameter.log for each in self.all])
        effort_nm = prior.arm.max_effort_nm
        self.sigma = np.array(
            [p.sigma * (effort_nm[i] if p.relative_to_effort else 1) for p, i, _ in self.all]
        )
        low, high = np.transpose([each.parameter.bounds for each in self.all])
        high[self.of("servo.velocity_gain_1_s")] = 0.9 / max(prior.step_s, 1e-3)
        for parameter in self.parameters:
            if parameter.cycles and parameter.path.endswith("_rad"):
                own, cycles = self.of(parameter.path), value_of(prior, parameter.cycles)
                given_rad = np.abs(value_of(prior, parameter.path))
                high[own] = np.minimum(high[own], np.divide(_MAX_SLOPE, cycles)).clip(min=given_rad)
                low[own] = -high[own]
        self._given = np.array([np.ravel(value_of(prior, p.path))[i] for p, i, _ in self.all])
        self.starts_at_zero: Flags = self._given == 0
        self._centre = self._warped(self._given.clip(low, high))
        self.lower, self.upper = self.vector(low), self.vector(high)
        self.identified_below = np.array([each.parameter.identified_below for each in self.all])
        self.covariance = self._prior_covariance(earlier)

    def narrow_gravity_prior(self) -> None:
        """Assume that the mount is nearly as stated, once the data has confirmed it.

        A wide prior on gravity would otherwise add to the uncertainty of every other unknown.
        """
        gravity = self.of(GRAVITY)
        block, share = np.ix_(gravity, gravity), LEVEL_M_S2 / self.sigma[gravity[0]]
        if np.diag(self.covariance[block]).min() > share**2:
            self.covariance[block] = share**2 * np.eye(3)
            self.identified_below[gravity] = share * Parameter._field_defaults["identified_below"]

    def of(self, path: str) -> list[int]:
        """Return the indices of one parameter's unknowns. There are none if it is not fitted."""
        return [i for i, each in enumerate(self.all) if each.parameter.path == path]

    def of_joints(self, joints: Flags) -> Flags:
        """Return which unknowns belong to the flagged joints."""
        return np.array([each.parameter.is_per_joint and joints[each.column] for each in self.all])

    def starting_with(self, *beginnings: str) -> Flags:
        """Return which unknowns have a key that begins in one of these ways."""
        return np.array([each.parameter.path.startswith(beginnings) for each in self.all])

    def vector(self, values: Floats) -> Floats:
        """Return the vector for values in their own units. This is the inverse of `values`."""
        return np.asarray((self._warped(values) - self._centre) / self.sigma)

    def values(self, x: Floats) -> Floats:
        """Return each unknown's value at `x`, in its own unit."""
        warped = self._centre + self.sigma * x
        return np.asarray(np.where(self._log, np.exp(np.where(self._log, warped, 0.0)), warped))

    def changes(self, x: Floats) -> dict[str, dict[str, Any]]:
        """Return the keyword arguments of `changed` that give the profile at `x`."""
        values = self.values(x.clip(self.lower, self.upper))
        values = values.clip(*np.transpose([each.parameter.bounds for each in self.all]))
        values = np.where(x == 0, self._given, values)
        found: dict[str, dict[str, Any]] = {}
        for parameter in self.parameters:
            section, key = parameter.path.split(".")
            own = values[self.of(parameter.path)].tolist()
            found.setdefault(section, {})[key] = own[0] if parameter.shape == "scalar" else own
        gear = found.get("stiffness", {})
        for keys in _RISING:
            if keys[0] in gear:
                rising = np.maximum.accumulate([gear[key] for key in keys])
                gear |= dict(zip(keys, rising.tolist(), strict=True))
        return found

    def _prior_covariance(self, earlier: dict[str, int]) -> Floats:
        arm, fit = self.prior.arm, self.prior.fit
        same_size = np.equal.outer(arm.max_effort_nm, arm.max_effort_nm)
        same_size &= np.equal.outer(arm.is_slide, arm.is_slide)
        covariance = np.eye(len(self.all))
        for parameter in self.parameters:
            if parameter.correlation:
                own = self.of(parameter.path)
                block = np.maximum(parameter.correlation * same_size, np.eye(arm.joint_count))
                covariance[np.ix_(own, own)] = block
        if fit and (known := [i for i, each in enumerate(self.all) if each.name in earlier]):
            factor = fit.cholesky[[earlier[self.all[i].name] for i in known]]
            factor /= self.sigma[known, None]
            covariance[np.ix_(known, known)] = factor @ factor.T + 1e-12 * np.eye(len(known))
        return covariance

    def _warped(self, values: Floats) -> Floats:
        return np.where(self._log, np.log(np.where(self._log, values, 1.0)), values)
