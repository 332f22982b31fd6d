"""A camera's pose and timing, from the poses of a marker that it sees while the arm moves."""

from dataclasses import replace
from typing import Literal

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Flags, Floats
from dvidia_core.kinematics import base_T_tool0
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.alignment.frames import LEVER_M, fit_frames
from dvidia_fidelity.alignment.pose_delay import (
    MIN_POSES,
    DelayedFrames,
    fit_delay,
    paired_poses,
    rough_delay_s,
)
from dvidia_fidelity.report.schema import NO_MARKER, CameraFit, DeclaredCamera
from dvidia_sim.description.frames import relative, xyz_rpy
from dvidia_sim.profile.schema import Profile

MAX_JOINT_STATES = 150_000  # five minutes at 500 Hz
MAX_UNEXPLAINED_M = 0.03
WILD, MIN_WILD_RAD = 8, 0.01  # A pose with this many times the median error is left out.
_NEIGHBOURS = (-3, -2, -1, 1, 2, 3)
Link = Literal["tool0", "base"]


class HandEye:
    """The camera is on the tool and the marker stands still, or the other way round.

    Either is a base offset and a tool offset between the flange's poses and the marker's.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._markers, self._joints = list[Channel](), list[Channel]()

    def add(self, real: Trace) -> None:
        marker = real.channels.get(Signal.MARKER_POSE)
        if marker and sum(map(len, self._joints)) < MAX_JOINT_STATES:
            self._markers.append(marker)
            self._joints.append(real[Signal.POSITION])

    def summary(self) -> CameraFit | None:
        """Return the report's `camera`, or None if the recording does not show it."""
        if not self._markers:
            return None
        marker, joints = Channel.join(self._markers), Channel.join(self._joints)
        flange = replace(joints, values=base_T_tool0(self._profile.arm, joints.values))
        start_s = rough_delay_s(marker, flange)
        marker = marker[_turns_with(marker, flange, start_s)]
        views: dict[Link, Channel] = {
            "tool0": replace(marker, values=poses.invert(marker.values)),
            "base": marker,
        }
        fits = {link: fit for link, seen in views.items() if (fit := _fit(seen, flange, start_s))}
        if not fits:
            return None
        link = min(fits, key=lambda each: fits[each].frames.left_m)
        frames, delay_s, sigma_s = fits[link]
        if frames.left_m > MAX_UNEXPLAINED_M:
            return None
        if link == "base":
            # Fitted the other way round, the camera's pose is an offset, and so has sigmas.
            _, real, own = paired_poses(marker, flange, delay_s)
            frames = fit_frames(poses.invert(real), poses.invert(own))
        pose = frames.summary()["tool"]
        assert pose is not None
        return {
            "link": link,
            "pose": pose,
            "rpy_rad": [*xyz_rpy(frames.tool)[1]],
            "stamp_offset_s": delay_s,
            "stamp_offset_sigma_s": sigma_s,
            "latency_s": _latency_s(marker, joints, delay_s),
            "poses": len(marker),
            "unexplained_m": frames.left_m,
            "declared": _nearest_declared(self._profile, link, frames.tool),
        }

    def reasons(self, camera: CameraFit | None) -> dict[str, str]:
        """Return why each part of the report's `camera` may be null."""
        if not self._markers:
            return {"camera": NO_MARKER}
        if camera is None:
            needs = f"{MIN_POSES} poses of one marker, while the arm moves it or the camera"
            return {"camera": f"it needs {needs}, stamped within 0.5 s of the arm's clock"}
        reasons = {}
        if None in camera["pose"]["xyz_sigma_m"] + camera["pose"]["rotvec_sigma_rad"]:
            reasons["camera.pose.*"] = (
                "the motion does not show those; turn the tool about two axes"
            )
        if camera["latency_s"] is None:
            reasons["camera.latency_s"] = "the recording has no arrival times"
        if camera["declared"] is None:
            reasons["camera.declared"] = "the profile has no camera there"
        return reasons


def _fit(seen: Channel, flange: Channel, start_s: float) -> DelayedFrames | None:
    _, real, own = paired_poses(seen, flange, start_s)
    if len(real) < MIN_POSES:
        return None
    # A wrong delay is itself a misfit. It would hold the offsets at their first guess, which is
    # far off for a camera, and those would in turn keep the delay wrong.
    if first := fit_delay(seen, flange, fit_frames(real, own, fit_all=True), start_s, fit_all=True):
        start_s = first.delay_s
        _, real, own = paired_poses(seen, flange, start_s)
    return fit_delay(seen, flange, fit_frames(real, own), start_s)


def _turns_with(marker: Channel, flange: Channel, delay_s: float) -> Flags:
    """Return which poses are turned from their neighbours as far as the flange is from its own.

    A detector now and then gives a flat marker's mirrored pose.
    """
    sides = marker.values, resample(flange, marker.time_s - delay_s, Signal.TCP_POSE)
    turns_rad = np.array(
        [
            [poses.geodesic_rad(side, np.roll(side, k, axis=0)) for k in _NEIGHBOURS]
            for side in sides
        ]
    )
    errors_rad = np.median(abs(turns_rad[0] - turns_rad[1]), axis=0)
    return np.asarray(errors_rad <= max(WILD * np.median(errors_rad), MIN_WILD_RAD))


def _latency_s(marker: Channel, joints: Channel, stamp_offset_s: float) -> float | None:
    """Return how much later a marker's pose arrives than the joint states of its exposure."""
    if marker.arrival_s is None or joints.arrival_s is None:
        return None
    states_s = np.interp(marker.time_s - stamp_offset_s, joints.time_s, joints.arrival_s)
    return float(np.median(marker.arrival_s - states_s))


def _nearest_declared(profile: Profile, link: Link, found: Floats) -> DeclaredCamera | None:
    candidates: list[DeclaredCamera] = []
    for name, camera in profile.cameras.items():
        pose = camera.link_T_camera
        if camera.link == "world":
            pose = relative(profile.world_T_base, pose)
        if link == ("base" if camera.link == "world" else camera.link):
            apart_m, turn_rad = poses.distance_m(pose, found), poses.geodesic_rad(pose, found)
            candidates.append(
                {"name": name, "translation_m": float(apart_m), "rotation_rad": float(turn_rad)}
            )
    return min(
        candidates, key=lambda c: c["translation_m"] + LEVER_M * c["rotation_rad"], default=None
    )
