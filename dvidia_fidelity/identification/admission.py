"""The checks that a recording passes before it is fitted, and the TCP that it shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.inspection import MISFIT_M, Inspection, ToolFit
from dvidia_core.traces.limit_check import CONTRADICTIONS
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.identification.profiles import fitted
from dvidia_hw.ur.layout import is_ur
from dvidia_hw.ur.types import UR_TYPES
from dvidia_sim.profile.loader import changed, load_profile
from dvidia_sim.profile.schema import Profile, screen_for

_TURNED_RAD = 0.02  # Nominal kinematics miss a calibrated arm's orientation by less.
_REFUSED = (*CONTRADICTIONS, "kinematics_misfit")


def admitted(recording: Trace, profile: Profile, *, force: bool) -> Trace:
    """Return the recording without its impossible signals, and with warnings of what is odd.

    Raises:
        InputError: The recording contradicts the profile's arm, and `force` is not set.
    """
    screened = screen_for(profile).apply(recording)
    notices = [n for n in _inspected(screened, profile).notices() if n.code == "kinematics_misfit"]
    screened = replace(screened, warnings=(*screened.warnings, *notices))
    if not force and (found := [n for n in screened.warnings if n.code in _REFUSED]):
        remedy = "correct that, or pass --force to fit it anyway"
        if notices and is_ur(profile.arm) and (types := _fitting_types(screened)):
            remedy = f"its kinematics are those of --robot {' or '.join(types)}; --force overrides"
        cause = f"contradicts the profile ({found[0].message.rstrip('.')})"
        raise InputError(recording.name, cause, remedy)
    return _with_motor_current(screened, profile)


def with_logged_tcp(profile: Profile, recordings: Sequence[Trace]) -> tuple[Profile, list[Notice]]:
    """Move the profile's TCP to where the recordings' TCP poses put it, if that is elsewhere."""
    found = (_inspected(recording, profile).tool_fit() for recording in recordings)
    if not (fits := [fit for fit in found if fit and _is_good(fit)]):
        return profile, []
    logged = np.array([poses.from_rpy(fit.tool_xyz_m, fit.tool_rpy_rad) for fit in fits])
    if not _is_near(logged, logged[0]):
        message = "The recordings have different TCPs, so the profile's was kept. Use one tool."
        return profile, [Notice("tool_offset", message)]
    if _is_near(logged[:1], profile.tool0_T_tcp):
        return profile, []
    source = "the logged TCP pose"
    tool = {
        key: fitted(
            values.round(4).tolist(), np.add.outer(values, [-reach, reach]).tolist(), source
        )
        for key, values, reach in (
            ("tcp_xyz_m", fits[0].tool_xyz_m, MISFIT_M),
            ("tcp_rpy_rad", fits[0].tool_rpy_rad, _TURNED_RAD),
        )
    }
    xyz = ", ".join(f"{value:.4f}" for value in fits[0].tool_xyz_m)
    message = f"The TCP was moved to [{xyz}] m in tool0, where the logged TCP poses put it."
    return changed(profile, tool=tool), [Notice("tcp_moved", message)]


def _with_motor_current(recording: Trace, profile: Profile) -> Trace:
    """Express a reported torque as the current that gives it, which is what the fit compares.

    The torque constant of such an arm is not fitted, so the two differ by a fixed factor.
    """
    if profile.arm.effort != "torque":
        return recording
    channels = {**recording.without(Signal.CURRENT, Signal.TORQUE).channels}
    if torque := recording.channels.get(Signal.TORQUE):
        channels[Signal.CURRENT] = replace(torque, values=torque.values / profile.motor.torque_nm_a)
    elif Signal.CURRENT in recording:
        cause = "has an effort that was read as amperes, but this arm reports torque"
        raise InputError(recording.name, cause, "pass --effort-unit Nm, or correct arm.effort")
    return replace(recording, channels=channels)


def _inspected(recording: Trace, profile: Profile) -> Inspection:
    inspection = Inspection(profile.arm)
    inspection.add(recording, last=True)
    return inspection


def _is_good(fit: ToolFit | None) -> bool:
    """Return whether the arm moved, and one tool explains its logged poses."""
    return fit is not None and fit.median_error_m is not None and fit.median_error_m <= MISFIT_M


def _is_near(tool0_T_tcps: Floats, tool0_T_tcp: Floats) -> bool:
    is_close = poses.distance_m(tool0_T_tcps, tool0_T_tcp).max() <= MISFIT_M
    return bool(is_close and poses.geodesic_rad(tool0_T_tcps, tool0_T_tcp).max() <= _TURNED_RAD)


def _fitting_types(recording: Trace) -> list[str]:
    """Return the UR types whose kinematics explain the logged poses."""
    fits = {name: _inspected(recording, load_profile(name)).tool_fit() for name in UR_TYPES}
    return [name for name, fit in fits.items() if _is_good(fit)]
