"""A fit to the bench experiments of a synthetic robot with known values. Give a seed."""

import sys
import time

import numpy as np
from scipy.linalg import eigvalsh

from dvidia_core.guards.loader import load_guards
from dvidia_fidelity.experiments.rehearsal import Workspace, rehearsed
from dvidia_fidelity.identification.fit import identify
from dvidia_sim import Profile, Twin, load_profile
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.priors import value_of

WITHIN = 0.1
JUDGED = (
    *(f"stiffness.k{zone}_nm_rad" for zone in "123"),
    *("backlash.width_rad", "friction.coulomb_nm", "friction.viscous_nm"),
)


def resonances_hz(profile: Profile) -> np.ndarray:
    """The arm's three lowest modes at home, with its rotors held."""
    twin, inertia = Twin(profile), np.zeros((6, 6))
    inertia[np.tril_indices(6)] = twin.data.M[:21]
    return np.sqrt(eigvalsh(np.diag(profile.stiffness.k2_nm_rad), inertia))[:3] / (2 * np.pi)


def bench(seed: int) -> bool:
    nominal, random = load_profile("ur5e"), np.random.default_rng(seed)

    def scaled(path: str, factors: np.ndarray) -> list[float]:
        return (factors * value_of(nominal, path)).tolist()

    gear, dry, viscous = random.uniform(0.7, 1.4, (3, 6))
    stiffness = {f"k{zone}_nm_rad": scaled(f"stiffness.k{zone}_nm_rad", gear) for zone in "123"}
    true = changed(
        nominal,
        payload={"mass_kg": 2.0, "com_tool0_m": [0.02, 0, 0.08]},
        stiffness=stiffness | {"damping_nms_rad": scaled("stiffness.damping_nms_rad", gear)},
        backlash={"width_rad": random.uniform(6e-4, 1.5e-3, 6).tolist()},
        hysteresis={"lost_motion_rad": 3e-4},
        friction={
            "coulomb_nm": scaled("friction.coulomb_nm", dry),
            "viscous_nm": scaled("friction.viscous_nm", viscous),
        },
        harness={"spring_nm_rad": 0},
        servo={"delay_s": 8e-4, "position_gain_1_s": 50},
        servoj={"delay_s": 0.007, "lookahead_s": 0.04},
    )
    runs = []
    for name in ("general", "sweep", "holding", "chirp", "steps", "locked"):
        cell = Workspace(
            profile=true,
            scene=None,
            guards=load_guards(None, true.arm),
            speed=1,
            torque=0.7,
            seed=int(random.integers(1000)),
        )
        runs += [run for _, run in rehearsed(name, cell, np.array(true.arm.home_rad))]
    started_s, fitted = time.monotonic(), identify(runs, nominal).profile
    took_s, data_s = time.monotonic() - started_s, sum(run.span_s[1] for run in runs)
    print(f"Seed {seed}: {took_s:.0f} s for {data_s:.0f} s of data")

    worst = {
        path: abs(np.divide(value_of(fitted, path), value_of(true, path)) - 1).max()
        for path in JUDGED
    }
    worst["resonance"] = abs(resonances_hz(fitted) / resonances_hz(true) - 1).max()
    print("Largest errors:", ", ".join(f"{path} {error:.1%}" for path, error in worst.items()))
    holds = [
        ends[0] <= truth <= ends[1]
        for path, origin in fitted.origins.items()
        for ends, truth in zip(
            origin.interval or (),
            np.ravel(value_of(true, path)) if origin.interval else (),
            strict=False,
        )
        if ends
    ]
    print(f"{sum(holds)} of {len(holds)} intervals hold the truth")
    return max(worst.values()) > WITHIN or np.mean(holds) < 0.9


if __name__ == "__main__":
    sys.exit(int(bench(int(sys.argv[1]) if len(sys.argv) > 1 else 0)))
