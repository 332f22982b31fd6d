"""Print the `fitted` values of the bundled ur5 profile. Path a is kept out, to be scored."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from recordings import recording
from scipy.optimize import least_squares

from dvidia_core.arrays import Floats
from dvidia_hw import Signal
from dvidia_sim import load_profile, replay

LOGS = ("ur5-ntnu/path_b.csv", "ur5-ntnu/path_c.csv")
EACH, BY_SIZE = [0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 1]
# Section, key, which joints share a value, start (large joints, wrists), bounds.
FREE = [
    ("motor", "motor_torque_nm_a", BY_SIZE, (0.1, 0.08), (0.06, 0.16)),
    ("friction", "coulomb_nm", EACH, (7, 2), (0.3, 20)),
    ("friction", "viscous_nm", EACH, (8, 1.5), (0.1, 40)),
    ("friction", "viscous_exponent", BY_SIZE, (0.6, 0.6), (0.2, 1)),
    ("friction", "load_share", BY_SIZE, (0.03, 0.03), (0.002, 0.3)),
    ("servo", "delay_s", EACH, (5e-4, 5e-4), (1e-4, 2e-3)),
    ("servo", "position_gain_1_s", BY_SIZE, (60, 60), (10, 150)),
    ("servo", "velocity_gain_1_s", BY_SIZE, (300, 300), (100, 600)),
    ("servo", "standstill_share", BY_SIZE, (0.5, 0.5), (0.05, 1)),
    ("servo", "standstill_fade_s", BY_SIZE, (10, 10), (0.5, 100)),
]
SCALES = {Signal.POSITION: 2e-4, Signal.CURRENT: 0.2}
PRIOR_WEIGHT = 3.0


def main() -> None:
    logs = [recording(name) for name in LOGS]
    rows = [
        (start[0 if shared.index(group) < 3 else 1], *bounds)
        for _, _, shared, start, bounds in FREE
        for group in sorted(set(shared))
    ]
    start, lower, upper = np.array(rows).T

    def values(x: Floats) -> dict[str, dict[str, list[float]]]:
        free, sections = iter(start * np.exp(x)), {}
        for section, key, shared, _, _ in FREE:
            groups = [float(next(free)) for _ in set(shared)]
            sections.setdefault(section, {})[key] = [groups[group] for group in shared]
        return sections

    def residuals(x: Floats) -> Floats:
        profile = load_profile("ur5", **values(x))
        parts = [PRIOR_WEIGHT * x]
        for log in logs:
            twin = replay(log, profile)
            parts += [((log[s].values - twin[s].values) / SCALES[s]).ravel() for s in SCALES]
        return np.concatenate(parts)

    def jacobian(x: Floats) -> Floats:
        # Sticking makes the residuals rough, so the differences are wide.
        steps = np.diag(np.where(start * np.exp(x + 0.05) < upper, 0.05, -0.05))
        base, *moved = pool.map(residuals, [x, *(x + steps)])
        return (np.array(moved) - base).T / np.diag(steps)

    with ThreadPoolExecutor(2) as pool:
        bounds = np.log([lower / start, upper / start])
        fit = least_squares(
            residuals, 0 * start, jacobian, bounds, loss="soft_l1", ftol=1e-3, max_nfev=25
        )
    for section, entries in values(fit.x).items():
        print(f"{section}:")
        for key, value in entries.items():
            print(f"  {key}: [{', '.join(f'{v:.3g}' for v in value)}]")


if __name__ == "__main__":
    main()
