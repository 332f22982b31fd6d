"""The bundled profiles against physical logs that they were not fitted on."""

import sys

from recordings import FLEXCELL_TOOL_A, recording

from dvidia_fidelity import score
from dvidia_sim import load_profile

# Log, profile, its changes, and the largest allowed ratios to the mirror and to the on-board model.
CASES = [
    ("ur5-ntnu/path_a.csv", "ur5", {}, 0.9, 1.3),
    ("ur5e-flexcell/tool_a_run2.csv", "ur5e", FLEXCELL_TOOL_A, 0.9, 1.5),
]


def main() -> int:
    print("| Log | Twin | Mirror | Delayed mirror | Menagerie | Twin | On board |")
    print("|---|---|---|---|---|---|---|")
    missed = False
    for name, arm, changes, position_bound, current_bound in CASES:
        report = score(recording(name), load_profile(arm, **changes)).data
        rivals = report["baselines"]
        sides = [report, rivals["mirror"], rivals["delayed_mirror"], rivals["menagerie_ur5e"]]
        twin, mirror, delayed, rigid = (1e6 * s["pooled"]["position"]["rmse"] for s in sides)
        current, on_board = (s["pooled"]["current"]["rmse"] for s in (report, rivals["on_board"]))
        print(
            f"| `{name}` | {twin:.0f} µrad ({twin / mirror:.2f}×) | {mirror:.0f} | {delayed:.0f} "
            f"| {rigid:,.0f} | {current:.3f} A ({current / on_board:.2f}×) | {on_board:.3f} |"
        )
        missed |= twin > position_bound * mirror or current > current_bound * on_board
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
