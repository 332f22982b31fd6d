"""Plot each effect of the twin. `python examples/effects.py DIR` writes a picture of each."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dvidia_sim import Mode, Twin, load_profile

H, ARCMIN, BASE, WRIST = 0.001, np.pi / 10800, np.eye(6)[0], np.eye(6)[5]
OFF = {"enabled": False}
WHEEL = {"mass_kg": 2, "inertia_kgm2": [0.03, 0.03, 0.05, 0, 0, 0]}


def twin_with(seed: int | None = None, **changes: Any) -> Twin:
    return Twin(load_profile("ur5e", **changes), seed=seed)


def at_home(twin: Twin, offset_rad: Any) -> Any:
    return np.add(twin.profile.arm.home_rad, offset_rad)


def twist_the_braked_wrist(axes: Axes, label: str, peak_nm: float, **changes: Any) -> None:
    twin, points = twin_with(**changes), []
    for torque_nm in peak_nm * np.sin(np.linspace(0, 4 * np.pi, 600)):
        twin.data.body("wrist_3_link").xfrc_applied[5] = -torque_nm  # The flange points down.
        twin.step(np.zeros((20, 6)), Mode.BRAKED)
        points.append((twin.truth().link_rad[5] / ARCMIN, torque_nm))
    axes.plot(*np.transpose(points[299:]), label=label)
    axes.set(xlabel="link angle, arcmin", ylabel="outside torque, N·m")


def stiffness(axes: Axes) -> None:
    """Three zones of stiffness, and hysteresis"""
    twist_the_braked_wrist(axes, "spring alone", 18, hysteresis=OFF)
    twist_the_braked_wrist(axes, "1.5 arcmin of lost motion", 18)


def backlash(axes: Axes) -> None:
    """Backlash of the presets"""
    for preset in ("strain_wave", "planetary_precision", "planetary_standard", "planetary_economy"):
        twist_the_braked_wrist(axes, preset, 8, preset=preset)


def ringing(axes: Axes) -> None:
    """The links ring after a sudden stop, and the encoders barely show it"""
    twin, seen = twin_with(payload={"mass_kg": 4}), []
    twin.step(np.tile(0.5 * BASE, (400, 1)), Mode.VELOCITY)
    for _ in range(700):
        reported = twin.step(np.zeros((1, 6)), Mode.VELOCITY)["position_rad"][0, 0]
        seen.append((twin.truth().link_rad[0], reported))
    axes.plot(H * np.arange(700), 1e3 * (np.array(seen) - reported), label=["link", "encoder"])
    axes.set(xlabel="time, s", ylabel="base angle, mrad", ylim=(-4, 4))


def friction(axes: Axes) -> None:
    """Friction: a Stribeck dip, then concave in speed, and more under load"""
    speeds = np.geomspace(0.001, 3, 40)
    for load_nm in (0, 100):
        twin, found = twin_with(collision=OFF), []
        for speed in speeds:
            twin.reset(qd_rad_s=speed * BASE)
            twin.data.body("shoulder_link").xfrc_applied[5] = -load_nm
            twin.step(np.tile(speed * BASE, (1500, 1)), Mode.VELOCITY)
            found.append(twin.truth().friction_nm[0])
        axes.semilogx(speeds, found, label=f"{load_nm} N·m through the gear")
    axes.set(xlabel="speed, rad/s", ylabel="friction, N·m")


def presliding(axes: Axes) -> None:
    """A rotor that sticks, and one whose dry friction builds up over its travel"""
    for label, presliding_rad in (("sticking", 0), ("0.3 mrad of presliding", 3e-4)):
        twin, seen = twin_with(friction={"presliding_rad": presliding_rad}), []
        for angle_rad in 1.5e-3 * np.sin(np.linspace(0, 4 * np.pi, 800)):
            twin.step(np.tile(at_home(twin, angle_rad * BASE), (20, 1)), Mode.SETPOINT)
            seen.append((1e3 * twin.truth().rotor_rad[0], twin.truth().friction_nm[0]))
        axes.plot(*np.transpose(seen[399:]), label=label)
    axes.set(xlabel="base angle, mrad", ylabel="friction, N·m")


def transmission(axes: Axes) -> None:
    """A transmission error of 50 µrad excites the arm's modes"""
    speeds, error = np.linspace(0.05, 1.2, 47), {"transmission_cos_rad": [5e-5, 0, 0, 0, 0, 0]}
    for label, gear in (("compliant gear", {}), ("rigid gear", OFF)):
        twin = twin_with(ripple={"enabled": True, **error}, stiffness=gear, hysteresis=OFF)
        found = []
        for speed in speeds:
            twin.reset(qd_rad_s=speed * BASE)
            readings = twin.step(np.tile(speed * BASE, (3000, 1)), Mode.VELOCITY)
            found.append(1e3 * readings["current_a"][1500:, 0].std())
        axes.plot(speeds, found, label=label)
    axes.set(xlabel="base speed, rad/s", ylabel="current ripple, mA RMS")


def heat(axes: Axes) -> None:
    """A stalled wrist under torque control warms and droops"""
    twin, seen = twin_with(friction={"coulomb_nm": 1e3}), []
    for _ in range(120):
        twin.step(np.tile(28 * WRIST, (5000, 1)), Mode.TORQUE)
        truth = twin.truth()
        seen.append((truth.winding_c[5], truth.housing_c[5], 100 * truth.friction_nm[5] / 28))
    labels = ["winding, °C", "housing, °C", "torque, % of the command"]
    axes.plot(np.arange(1, 121) / 12, seen, label=labels)
    axes.set(xlabel="time, min")


def harness(axes: Axes) -> None:
    """A harness: spring, hysteresis and stop"""
    twin, seen = (
        twin_with(harness={"enabled": True, "stop_margin_rad": {"wrist_3_joint": 4.284}}),
        [],
    )
    for angle_rad in 2 * np.sin(np.linspace(0, 2.5 * np.pi, 1000)):
        twin.step(np.tile(at_home(twin, angle_rad * WRIST), (40, 1)), Mode.SETPOINT)
        seen.append((twin.truth().link_rad[5], twin.truth().gear_nm[5]))
    axes.plot(*np.transpose(seen[190:]), label="wrist 3")
    axes.set(xlabel="angle, rad", ylabel="torque through the gear, N·m")


def feedback(axes: Axes) -> None:
    """Only a link encoder sees the gear give under a load"""
    for encoder in ("motor", "link", "both"):
        twin, seen = twin_with(servo={"feedback": encoder}, payload=WHEEL), []
        for step in range(200):
            twin.data.body("wrist_3_link").xfrc_applied[5] = -min(step, 10)
            twin.step(np.tile(at_home(twin, 0), (10, 1)), Mode.SETPOINT)
            seen.append(1e3 * twin.truth().link_rad[5])
        axes.plot(0.01 * np.arange(200), seen, label=encoder)
    axes.set(xlabel="time, s", ylabel="link angle under 10 N·m, mrad")


def servoj(axes: Axes) -> None:
    """The servoj stage after a step of the setpoint"""
    for gain, lookahead_s in ((2000, 0.03), (1200, 0.03), (300, 0.1)):
        twin = twin_with(servoj={"gain_1_s2": gain, "lookahead_s": lookahead_s})
        readings = twin.step(np.tile(at_home(twin, 0.01 * WRIST), (400, 1)), Mode.SETPOINT)
        label = f"gain {gain}, lookahead {lookahead_s} s"
        axes.plot(H * np.arange(400), 1e3 * readings["position_rad"][:, 5], label=label)
    axes.set(xlabel="time, s", ylabel="position, mrad")


def sensors(axes: Axes) -> None:
    """One current through a poor sensor"""
    poor = {"delay_s": 0.02, "interval_s": 0.008, "resolution": 0.05, "saturation": 0.45}
    poor |= {"noise": 0.02, "dropout_share": 0.02, "dropout_s": 0.06}
    wave = np.outer(0.5 * np.sin(10 * H * np.arange(1000)), WRIST)
    for label, sensor in (("true", OFF), ("reported", poor)):
        readings = twin_with(seed=1, current_sensor=sensor).step(wave, Mode.CURRENT)
        axes.plot(H * np.arange(1000), readings["current_a"][:, 5], label=label)
    axes.set(xlabel="time, s", ylabel="current, A")


def gripper(axes: Axes) -> None:
    """The gripper closes at three speed bytes"""
    for speed in (255, 100, 30):
        twin, gaps_mm = Twin(load_profile()), []
        twin.gripper.move(255, speed)
        for _ in range(300):
            twin.step(np.tile(at_home(twin, 0), (10, 1)), Mode.SETPOINT)
            gaps_mm.append(1e3 * twin.truth().gap_m)
        axes.plot(0.01 * np.arange(1, 301), gaps_mm, label=f"speed {speed}")
    axes.set(xlabel="time, s", ylabel="gap, mm")


EFFECTS: list[Callable[[Axes], None]] = [
    *(stiffness, backlash, ringing, friction, presliding, transmission, heat),
    *(harness, feedback, servoj, sensors, gripper),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out/effects")
    folder.mkdir(parents=True, exist_ok=True)
    for effect in EFFECTS:
        figure = Figure(figsize=(6.4, 3.2), layout="constrained")
        effect(axes := figure.subplots())
        axes.set_title(f"{effect.__doc__} (synthetic)", fontsize=9, loc="left")
        axes.legend(fontsize=8)
        axes.grid(alpha=0.25)
        figure.savefig(folder / f"{effect.__name__}.png", dpi=90)
