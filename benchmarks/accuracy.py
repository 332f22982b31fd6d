"""The bundled profiles against physical logs that they were not fitted on."""

import sys

from recordings import FLEXCELL_TOOL_A, NTNU_TOOL, RIVALS, misses, recording, row

from dvidia_core.traces.targets import COMMANDS
from dvidia_fidelity import score
from dvidia_sim import load_profile

# Log, profile, its changes, and the largest allowed ratios to `RIVALS`, in motion.
CASES = [
    (
        "ur5-ntnu/path_a.csv",
        "ur5",
        NTNU_TOOL,
        {"position": 0.9, "velocity": 1.05, "current": 0.62},
    ),
    ("ur5-ringing/velocity_step.txt", "ur5", {}, {"position": 0.61, "velocity": 0.66}),
    (
        "ur5e-flexcell/tool_a_run2.csv",
        "ur5e",
        FLEXCELL_TOOL_A,
        {"position": 1.07, "velocity": 1.16, "current": 2.13},
    ),
    ("ur10e-excitation/ur-20_02_06-20sec_10harm.csv", "ur10e", {}, {"current": 1.11}),
    ("so101-sage/pick_place", "so101", {}, {"position": 0.55}),
]


def main() -> int:
    missed = []
    print(f"| Log | Samples | {' | '.join(RIVALS)} |")
    for name, arm, changes, bounds in CASES:
        log = recording(name)
        is_followed = not log.only(*COMMANDS).channels
        report = score(log, load_profile(arm, **changes), follow_measured=is_followed).data
        for block in ("moving", "pooled"):
            print(f"| `{name}` | {block} | {row(report, block)} |")
        if rigid := report["baselines"].get("menagerie_ur5e"):
            error_mrad = 1e3 * rigid["moving"]["position"]["rmse"]
            print(f"Menagerie's position error in motion is {error_mrad:.0f} mrad.")
        missed += [f"{name}: {miss}" for miss in misses(report, "moving", bounds)]
    print(*missed, sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
