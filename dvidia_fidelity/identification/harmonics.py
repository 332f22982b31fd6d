"""Finding the orders of each joint's ripple in what the twin has not explained."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.rigid import SLIDING_RAD_S
from dvidia_fidelity.identification.segments import JOINT_SIGNALS, Segment
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import ENCODER_ERROR, PARAMETERS, Excitation
from dvidia_sim.randomization.priors import value_of
from dvidia_sim.randomization.unknowns import Unknowns

MULTIPLES = np.arange(1, 25)  # in a turn of the motor, or of the wave generator in its gear
MIN_CYCLES, MAX_CYCLES = 20, 2500
_SLOW_S = 0.5  # What changes more slowly is no ripple.
_MIN_SAMPLES = 20
_CLEAR = 4.0  # A harmonic has this many times the median power of all the orders.
_SPIKES = 99.0  # percentile
_KEYS = {"gear": ("gear_cycles", "gear2_cycles"), "motor": ("motor_cycles", "motor2_cycles")}


class Harmonics(NamedTuple):
    """The ripple that the residuals show.

    Attributes:
        cycles: Each joint's cycles in a turn, by the profile's key, such as `gear_cycles`.
        resolved: Likewise, whether the harmonic shows in the samples that do not alias it.
        in_position: Whether each joint's position shows the gear's first harmonic, aliased or not.
    """

    cycles: dict[str, list[float]]
    resolved: dict[str, Flags]
    in_position: Flags

    def shown(self, unknowns: Unknowns) -> Flags:
        """Return which of the ripple's unknowns the data can be asked for.

        An encoder's error depends on the angle alone, so any sample rate shows it. The others act
        through the arm's dynamics at the ripple's frequency, which the sample rate must resolve.
        """
        shown = np.zeros(len(unknowns.all), bool)
        for parameter in unknowns.parameters:
            if parameter.cycles:
                found = self.resolved[parameter.cycles.removeprefix("ripple.")]
                is_encoder = parameter.path in ENCODER_ERROR
                shown[unknowns.of(parameter.path)] = found | (self.in_position & is_encoder)
        return shown


def find_harmonics(
    profile: Profile, segments: Sequence[Segment], residuals: Sequence[Floats]
) -> Harmonics:
    """Return up to two harmonics of the gear and two of the motor, for the joints of each size.

    The motor's are multiples of the gear ratio N, and a strain wave gear's of N − 1. The two kinds
    lie close together, so each harmonic is subtracted before the next is looked for. One that the
    profile already has keeps its order.
    """
    ratio, count = profile.motor.gear_ratio, profile.arm.joint_count
    found = Harmonics(
        {key: [*getattr(profile.ripple, key)] for keys in _KEYS.values() for key in keys},
        {key: _has_amplitude(profile, key) for keys in _KEYS.values() for key in keys},
        np.zeros(count, bool),
    )
    sizes = [*zip(profile.arm.max_effort_nm, ratio, strict=True)]
    for size in dict.fromkeys(sizes):
        joints = [j for j in range(count) if sizes[j] == size]
        strokes = [each for j in joints for each in _strokes(j, segments, residuals)]
        if strokes:
            _enter_clearest(found, joints, size[1], strokes)
    # The lower of the gear's two comes first, since the encoder's error is at that one.
    first, second = (found.cycles[key] for key in _KEYS["gear"])
    are_new = ~_has_amplitude(profile, "gear_cycles") & ~_has_amplitude(profile, "gear2_cycles")
    for j in np.flatnonzero(
        are_new & found.resolved["gear_cycles"] & found.resolved["gear2_cycles"]
    ):
        first[j], second[j] = sorted([first[j], second[j]])
    if not any(segment.excitation & Excitation.FAST for segment in segments):
        # The profile's own harmonics keep their orders, but only the encoder's error shows.
        found.in_position[found.resolved["gear_cycles"]] = True
        for is_resolved in found.resolved.values():
            is_resolved[:] = False
    return found


class _Stroke(NamedTuple):
    """The samples in which one joint turns one way. Each direction has its own phases."""

    q_rad: Floats
    stride_rad: Floats  # how far it turns from one sample to the next, or infinity in a slow log
    errors: Floats  # by sample and signal, without what changes slowly


def _enter_clearest(
    found: Harmonics, joints: list[int], ratio: float, strokes: list[_Stroke]
) -> None:
    """Enter the clearest harmonics into `found`, for some joints of one size."""
    open_keys = {
        source: [key for key in keys if not found.resolved[key][joints].any()]
        for source, keys in _KEYS.items()
    }
    orders: Floats = np.outer([ratio - 1, ratio], MULTIPLES).astype(float).ravel()
    sources = np.repeat([*_KEYS], len(MULTIPLES))
    is_open = (orders >= MIN_CYCLES) & (orders <= MAX_CYCLES)
    for key, is_kept in found.resolved.items():
        is_open &= ~np.isin(orders, np.array(found.cycles[key])[joints][is_kept[joints]])
    while True:
        resolved, in_position = _clarity(orders, strokes)
        may_alias = (sources == "gear") & ("gear_cycles" in open_keys["gear"])
        clarity = np.maximum(resolved, in_position * may_alias)
        clarity *= is_open & [bool(open_keys[source]) for source in sources]
        if clarity[best := clarity.argmax()] < _CLEAR:
            return
        key, is_open[best] = open_keys[sources[best]].pop(0), False
        for j in joints:
            found.cycles[key][j] = float(orders[best])
            found.resolved[key][j] = resolved[best] >= _CLEAR
            found.in_position[j] |= key == "gear_cycles"
        for q_rad, _, errors in strokes:
            waves = np.column_stack([np.cos(orders[best] * q_rad), np.sin(orders[best] * q_rad)])
            errors -= waves @ np.linalg.lstsq(waves, errors, rcond=None)[0]


def _has_amplitude(profile: Profile, key: str) -> Flags:
    paths = [each.path for each in PARAMETERS if each.cycles == f"ripple.{key}"]
    return np.asarray(np.any([value_of(profile, path) for path in paths], axis=0))


def _strokes(j: int, segments: Sequence[Segment], residuals: Sequence[Floats]) -> Iterator[_Stroke]:
    tables = []
    for segment, residual in zip(segments, residuals, strict=True):
        if Signal.POSITION not in segment.signals:
            continue
        q = segment.signals[Signal.POSITION][:, j]
        qd = np.gradient(q, segment.time_s) * ~segment.held_out
        errors = np.column_stack(
            [
                residual[:, segment.columns(signal)[j]] if signal in segment.signals else 0 * q
                for signal in JOINT_SIGNALS
            ]
        )
        errors -= uniform_filter1d(errors, max(round(_SLOW_S / segment.period_s), 5), axis=0)
        is_fast = bool(segment.excitation & Excitation.FAST)
        stride_rad = np.where(is_fast, abs(qd) * segment.period_s, np.inf)
        tables.append(np.column_stack([qd, q, stride_rad, errors]))
    for direction in (1, -1) if tables else ():
        table = np.vstack([rows[direction * rows[:, 0] > SLIDING_RAD_S] for rows in tables])
        if len(table) >= _MIN_SAMPLES:
            limit = np.percentile(abs(table[:, 3:]), _SPIKES, axis=0)
            yield _Stroke(table[:, 1], table[:, 2], table[:, 3:].clip(-limit, limit))


def _clarity(orders: Floats, strokes: list[_Stroke]) -> tuple[Floats, Floats]:
    """Return each order's power over the median of all.

    The first array is of the clearest signal, in the samples that resolve the order. The second is
    of the position, in all samples.
    """
    power = np.zeros((len(orders), len(JOINT_SIGNALS) + 1))
    for q_rad, stride_rad, errors in strokes:
        waves = np.exp(1j * np.outer(orders, q_rad))
        is_resolved = np.outer(orders, stride_rad) < np.pi
        sums = np.column_stack([(waves * is_resolved) @ errors, waves @ errors[:, 0]])
        squares = np.square(errors)
        totals = np.column_stack([is_resolved @ squares, np.full(len(orders), squares[:, 0].sum())])
        power += np.square(abs(sums)) / (totals + 1e-30)
    # White noise gives one for each stroke. Coloured noise gives more.
    clarity = power / np.maximum(np.median(power, axis=0), max(len(strokes), 2))
    return clarity[:, :-1].max(axis=1), clarity[:, -1]
