"""The bundled profiles against physical logs that they were not fitted on."""

import sys

from recordings import FLEXCELL_TOOL_A, RIVALS, ratios, recording, row

from dvidia_fidelity import score
from dvidia_sim import load_profile

# Log, profile, its changes, and the largest allowed ratio to each of `RIVALS`, in motion.
CASES = [
    ("ur5-ntnu/path_a.csv", "ur5", {}, (0.95, 1.05, 0.62)),
    ("ur5e-flexcell/tool_a_run2.csv", "ur5e", FLEXCELL_TOOL_A, (1.07, 1.16, 2.13)),
]


def main() -> int:
    missed = False
    print(f"| Log | Samples | {' | '.join(RIVALS)} |")
    for name, arm, changes, bounds in CASES:
        report = score(recording(name), load_profile(arm, **changes)).data
        for block in ("moving", "pooled"):
            print(f"| `{name}` | {block} | {row(report, block)} |")
        rigid = report["baselines"]["menagerie_ur5e"]["moving"]["position"]["rmse"]
        print(f"Menagerie's position error in motion is {1e3 * rigid:.0f} mrad.")
        missed |= any(r > bound for r, bound in zip(ratios(report), bounds, strict=True))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
