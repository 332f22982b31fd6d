import numpy as np
import pytest

from dvidia_fidelity.identification import rigid
from dvidia_fidelity.identification.holdout import with_held_out_moves
from dvidia_fidelity.identification.links import fitted_links
from dvidia_fidelity.identification.segments import segments_of
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import Unknowns

NOMINAL = load_profile("ur5e", collision={"enabled": False})
UPPER_ARM, FOREARM = 1, 2


def links_from(true, move_s=2.0):
    waypoints = true.arm.home_rad + np.random.default_rng(0).uniform(-1.3, 1.3, (25, 6))
    log = replay(point_to_point(waypoints, move_s, 0.1, 0.02), true, seed=0)
    segments = with_held_out_moves(segments_of([log], NOMINAL, contact=False))
    data = rigid.rigid_data(Unknowns(NOMINAL, Excitation.MOTION), NOMINAL, segments)
    return fitted_links(data, rigid.first_guess(data), "a test")


def test_links_that_are_as_described_stay_so():
    assert links_from(NOMINAL) == {}


def test_a_centre_of_mass_that_is_off_is_found():
    com_m = np.array(NOMINAL.arm.com_m)
    com_m[FOREARM, 1] += 0.07  # Across the link, where no payload or rotor could explain it.
    fitted = changed(NOMINAL, arm=links_from(changed(NOMINAL, arm={"com_m": com_m.tolist()})))
    assert fitted.arm.com_m[FOREARM][1] == pytest.approx(com_m[FOREARM, 1], abs=0.015)
    low_m, high_m = fitted.origins["arm.com_m"].interval[3 * FOREARM + 1]
    assert low_m < com_m[FOREARM, 1] < high_m


def test_an_inertia_that_is_off_is_scaled_whole_and_so_stays_a_rigid_bodys():
    inertia_kgm2 = np.array(NOMINAL.arm.inertia_kgm2)
    inertia_kgm2[UPPER_ARM] *= 5
    true = changed(NOMINAL, arm={"inertia_kgm2": inertia_kgm2.tolist()})
    fitted = changed(NOMINAL, arm=links_from(true, move_s=1.2))
    moments = [np.linalg.eigvalsh(p.arm.link_inertias_kgm2[UPPER_ARM]) for p in (fitted, NOMINAL)]
    factors = np.divide(*moments)
    assert factors == pytest.approx([factors[0]] * 3, rel=1e-4)
    low, high = fitted.origins["arm.inertia_kgm2"].interval[6 * UPPER_ARM + 2]
    assert NOMINAL.arm.inertia_kgm2[UPPER_ARM][2] < low < inertia_kgm2[UPPER_ARM, 2] < high
