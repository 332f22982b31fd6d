"""Fits to physical logs, scored on others; and with `bench`, a synthetic robot's known values."""

import sys
import time

import numpy as np
from recordings import RIVALS, ratios, recording, row
from scipy.linalg import eigvalsh
from scipy.signal import butter, sosfiltfilt

from dvidia_core.guards.loader import load_guards
from dvidia_fidelity import score
from dvidia_fidelity.experiments.rehearsal import Workspace, rehearsed
from dvidia_fidelity.identification.fit import identify
from dvidia_fidelity.identification.review import EFFECTS
from dvidia_hw import Signal, Trace
from dvidia_sim import Profile, Twin, load_profile, replay
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.priors import value_of

A, B, UR5 = "ur5e-flexcell/tool_a_", "ur5e-flexcell/tool_b_", "ur5-ntnu/path_"
# Arm, fitted logs, scored log, and the largest allowed ratio to each of `RIVALS`, in motion.
CASES = [
    ("ur5e", [f"{A}50hz", f"{A}run1"], f"{A}run2", (0.85, 1.53, 0.9)),
    ("ur5e", [f"{A}run1", f"{A}run2"], f"{A}50hz", (0.83, 1.28, 0.99)),
    ("ur5e", [f"{B}run1"], f"{B}run2", (0.93, 1.29, 0.57)),
    ("ur5", [f"{UR5}b", f"{UR5}c"], f"{UR5}a", (0.96, 0.99, 0.53)),
]
NO_RIPPLE = {"ripple": EFFECTS["gear ripple"]["ripple"] | EFFECTS["cogging"]["ripple"]}
SPLIT_HZ, WITHIN = 4.0, 0.1
JUDGED = (
    *(f"stiffness.k{zone}_nm_rad" for zone in "123"),
    *("backlash.width_rad", "friction.coulomb_nm", "friction.viscous_nm"),
)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def what_is_left(log: Trace, profile: Profile) -> str:
    """The share of the squared error that is fast, with ripple and without, and that is at rest."""
    words, period_s = [], log[Signal.POSITION].period_s or 1.0
    responses = replay(log, profile), replay(log, changed(profile, **NO_RIPPLE))
    for signal, factor in ((Signal.POSITION, 1e6), (Signal.CURRENT, 1e3)):
        own, plain = (log[signal].values - response[signal].values for response in responses)
        words.append(f"{signal} {factor * rms(own):.0f}, without ripple {factor * rms(plain):.0f}")
        if period_s < 0.05:
            fast = butter(4, SPLIT_HZ, "highpass", fs=1 / period_s, output="sos")
            above = (factor * rms(sosfiltfilt(fast, error, axis=0)) for error in (own, plain))
            words.append("above {:g} Hz {:.0f} and {:.0f}".format(SPLIT_HZ, *above))
    resting = abs(log[Signal.TARGET_VELOCITY].values) < 1e-3
    return "; ".join([*words, f"{np.sum(own[resting] ** 2) / np.sum(own**2):.0%} of it at rest"])


def physical() -> bool:
    missed, notes = False, []
    print(f"| Fitted on | Scored on | {' | '.join(RIVALS)} | Current, pooled | Time |")
    for arm, names, judge, bounds in CASES:
        logs, log = [recording(f"{name}.csv") for name in names], recording(f"{judge}.csv")
        started_s, profile = time.monotonic(), identify(logs, load_profile(arm)).profile
        took_s, data_s = time.monotonic() - started_s, sum(np.ptp(each.span_s) for each in logs)
        report = score(log, profile).data
        print(
            f"| {', '.join(names)} | {judge} ({report['evidence']['relation']}) "
            f"| {row(report, 'moving')} | {ratios(report, 'pooled')[2]:.2f}× "
            f"| {took_s:.0f} s for {data_s:.0f} s |",
            flush=True,
        )
        notes.append(f"{judge}, in µrad and mA: {what_is_left(log, profile)}")
        missed |= any(r > bound for r, bound in zip(ratios(report), bounds, strict=True))
    print(*notes, sep="\n")
    logs = [recording(f"{A}{name}.csv") for name in ("50hz", "run1", "run2")]
    started_s, data_s = time.monotonic(), sum(np.ptp(each.span_s) for each in logs)
    identify(logs, load_profile("ur5e"))
    print(f"{data_s:.0f} s of data take {(took_s := time.monotonic() - started_s):.0f} s")
    return missed or took_s > data_s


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
    sys.exit(
        int(
            bench(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
            if sys.argv[1:2] == ["bench"]
            else physical()
        )
    )
