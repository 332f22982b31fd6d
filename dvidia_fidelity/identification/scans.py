"""First guesses for values that no gradient leads to from far off."""

from contextlib import suppress

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.search import Search
from dvidia_sim.randomization.catalogue import ENCODER_ERROR
from dvidia_sim.world import DivergenceError

_GAP_RAD, _GAP_SCALES = 1e-3, (0, 0.2, 0.5, 2)
_SCALES = np.geomspace(0.4, 2.5, 11)
_PRESLIDING_RAD = (3e-5, 1e-4, 3e-4, 1e-3)
_TRANSMISSION_ERROR = ("ripple.transmission_cos_rad", "ripple.transmission_sin_rad")
_GAIN_SCALES = (1, 1 / 2, 1 / 4, 1 / 8)
_CLEARLY_BETTER = 2.0  # in a joint's cost, which is a chi-squared


def try_encoder_error(search: Search) -> None:
    """Take the position's ripple for the encoder's error, and try softer position loops with it.

    A stiff loop would make the rotor follow that error, so from there the gradient leads away.
    An encoder on the link sees the transmission error, so the ripple is tried as both at once too.
    """
    unknowns = search.unknowns
    waves = np.array([unknowns.of(path) for path in ENCODER_ERROR])
    if not search.free[waves].any():
        return
    ripple_rad, x, starts = _position_ripple_rad(search), search.x.copy(), []
    for own in (waves, np.array([unknowns.of(path) for path in _TRANSMISSION_ERROR])):
        x[own] += ripple_rad / unknowns.sigma[own]
        if search.free[own].any():
            starts.append(x.copy())
    gains = unknowns.starting_with("servo.position_gain", "servo.link_gain") / unknowns.sigma
    tries = np.array([x + np.log(scale) * gains for x in starts for scale in _GAIN_SCALES])
    tries = np.where(search.free, tries.clip(unknowns.lower, unknowns.upper), search.x)
    is_tried = unknowns.of_joints(search.free[waves[0]])
    _take_best_by_joint(search, [*np.where(is_tried, tries, search.x)])


def _position_ripple_rad(search: Search) -> Floats:
    """Return the cosine and sine of the gear's first harmonic in each joint's position residual."""
    pairs = [*zip(search.differences.segments, search.residuals, strict=True)]
    q_rad = np.vstack([s.signals[Signal.POSITION] for s, _ in pairs])
    error_rad = np.vstack([residual[:, s.columns(Signal.POSITION)] for s, residual in pairs])
    used = np.vstack([s.moving & ~s.held_out[:, None] for s, _ in pairs])
    phase_rad = q_rad * search.unknowns.prior.ripple.gear_cycles
    products = np.array([np.cos(phase_rad), np.sin(phase_rad)]) * error_rad * used
    return np.asarray(2 * products.sum(axis=1) / used.sum(axis=0).clip(min=1))


def try_presliding(search: Search) -> None:
    """Give presliding to the joints that it suits. The others go on sticking."""
    unknowns = search.unknowns
    own = search.free & unknowns.starting_with("friction.presliding_rad")
    if not own.any():
        return
    tries = []
    for presliding_rad in _PRESLIDING_RAD:
        x = unknowns.vector(np.where(own, presliding_rad, unknowns.values(search.x)))
        tries.append(np.where(own, x, search.x))
    _take_best_by_joint(search, tries)
    search.set_fitted(own, unknowns.vector(unknowns.values(search.x)) > unknowns.lower + 1e-6)


def scan_joint_backlash(search: Search) -> None:
    """Scan each gear's backlash in ordinary motion, where its rattling spoils the gradient."""
    unknowns = search.unknowns
    own = search.free & unknowns.starting_with("backlash.width_rad")
    if own.any():
        values = unknowns.values(search.x)
        tries = [unknowns.vector(np.where(own, scale * values, values)) for scale in _GAP_SCALES]
        _take_best_by_joint(search, [*np.where(own, np.minimum(tries, unknowns.upper), search.x)])


def scan_joint_stiffness(search: Search) -> None:
    """Scan each gear's stiffness in ordinary motion, where its joint's own signals show it."""
    unknowns = search.unknowns
    own = search.free & unknowns.starting_with("stiffness.k")
    if own.any():
        steps = np.log(_SCALES)[:, None] * own / unknowns.sigma
        _take_best_by_joint(search, [*(search.x + steps).clip(unknowns.lower, unknowns.upper)])


def _take_best_by_joint(search: Search, tries: list[Floats]) -> None:
    """Move each joint's values to those of the try that fits it best, if that is clearly better."""
    search.estimate_noise()
    best, lowest = search.x.copy(), search.joint_costs(search.residuals) - _CLEARLY_BETTER
    for x, residuals in [(x, search.differences.start(x)) for x in tries]:
        with suppress(DivergenceError):
            costs = search.joint_costs(residuals())
            best = np.where(search.unknowns.of_joints(costs < lowest), x, best)
            lowest = np.minimum(costs, lowest)
    search.move_to(best)


def try_backlash(search: Search) -> None:
    """Fit the gears with backlash and without, and keep the better fit for each joint.

    A gear with any gap behaves unlike one with none, so no gradient leads from one to the other.
    """
    unknowns, start, free = search.unknowns, search.x, search.free
    gaps = unknowns.of("backlash.width_rad")
    opened, without_gaps = start.copy(), free.copy()
    opened[gaps] = np.maximum(start[gaps], unknowns.lower[gaps] + _GAP_RAD / unknowns.sigma[gaps])
    without_gaps[gaps], tries = False, []
    for x, search.free in ((start, without_gaps), (opened, free)):
        search.move_to(x)
        for _ in range(3):
            search.update_jacobian(wide=False)
            search.converge()
        tries.append(
            (search.x, sum(np.square(residual).sum(axis=0) for residual in search.residuals))
        )
    (without, worse), (within, better) = tries
    has_gap = np.asarray(better < 0.9 * worse)
    search.move_to(np.where(unknowns.of_joints(has_gap), within, without))


def guess_delays(search: Search, step_s: float) -> None:
    """Estimate each servo's delay by regressing the position error on the speed.

    A wrong delay leaves a slow residual, which the noise model would weight too little.
    """
    unknowns, delays = search.unknowns, search.unknowns.of("servo.delay_s")
    pairs = zip(search.differences.segments, search.residuals, strict=True)
    own = [pair for pair in pairs if pair[0].commands.ndim == 3]
    if not (delays and search.free[delays].all() and own):
        return
    qd = np.vstack([s.commands[(s.time_s / step_s).astype(int), 1] for s, _ in own])
    error_rad = np.vstack([residual[:, s.columns(Signal.POSITION)] for s, residual in own])
    x, later_s = search.x.copy(), -np.sum(error_rad * qd, axis=0) / (np.sum(qd**2, axis=0) + 1)
    x[delays] += later_s / unknowns.sigma[delays]
    search.move_to(x.clip(unknowns.lower, unknowns.upper))


def scan_stiffness(search: Search) -> None:
    """Scan the gears' stiffness, since a resonance that starts far off has no useful gradient."""
    _scan(search, [i for zone in "123" for i in search.unknowns.of(f"stiffness.k{zone}_nm_rad")])


def scan_contact(search: Search) -> None:
    """Scan the contact values first, or the arm's own would absorb their error."""
    friction, time = (search.unknowns.of(f"collision.scene_{n}") for n in ("friction", "time_s"))
    _scan(search, friction, time, friction, time)


def _scan(search: Search, *groups: list[int]) -> None:
    """Scale each group in turn by the best of a wide range of factors."""
    unknowns, best = search.unknowns, search.x
    if not (free := [group for group in groups if search.free[group].any()]):
        return
    search.estimate_noise()
    for group in free:
        tries = np.tile(best, (len(_SCALES), 1))
        tries[:, group] += np.log(_SCALES)[:, None] / unknowns.sigma[group]
        tries = tries.clip(unknowns.lower, unknowns.upper)
        running = [(x, search.differences.start(x)) for x in tries]
        costs = [search.cost(r()) + np.square(search.prior(x)[0]).sum() for x, r in running]
        best = tries[np.argmin(costs)]
    search.move_to(best)
