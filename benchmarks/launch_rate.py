"""How well sim.launch.py keeps 500 Hz, and how far lockstep outruns it. Needs a sourced ROS."""

import json
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test/launch"))
from client import Client
from harness import CONTROLLERS, Launched, new_domain

MIN_RATE_HZ, MIN_FACTOR = 495, 3.0


def measure(duration_s: float, *arguments: str) -> dict[str, float]:
    """The change of the twin's counters, while a client keeps the arm moving."""
    environment = {"ROS_DOMAIN_ID": str(domain := new_domain())}
    with (
        Launched("sim.launch.py", *arguments, environment=environment),
        closing(Client(domain=domain)) as ros,
    ):
        ros.wait_until_up(CONTROLLERS)

        def counters() -> dict[str, float]:
            return json.loads(ros.call("dvidia_twin/statistics").message)

        home, first, turn = ros.state(), counters(), 0
        while (last := counters())["wall_s"] < first["wall_s"] + duration_s:
            turn += 1
            assert ros.move([q - 0.4 * (turn % 2) for q in home], 5.0)
        return {name: last[name] - first[name] for name in first}


def main() -> int:
    real = measure(float(sys.argv[1]) if len(sys.argv) > 1 else 600)
    rate_hz, late = real["cycles"] / real["wall_s"], real["late_cycles"] / real["cycles"]
    print(
        f"Wall clock, {real['wall_s']:.0f} s: {rate_hz:.1f} Hz, {late:.2%} "
        f"of cycles late, the twin at {real['twin_s'] / real['wall_s']:.5f}× real time"
    )
    fast = measure(30, "use_sim_time:=true")
    factor = fast["twin_s"] / fast["wall_s"]
    print(f"Lockstep: {factor:.2f}× real time, {fast['late_cycles']} periods stretched")
    return int(rate_hz < MIN_RATE_HZ or factor < MIN_FACTOR)


if __name__ == "__main__":
    sys.exit(main())
