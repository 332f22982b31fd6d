from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.statistics import EXACT_ROWS, Blocks
from dvidia_fidelity.report.panels import BUCKETS, extremes
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.spectrum import amplitude_spectrum
from dvidia_hw import Channel, Signal
from dvidia_sim import Twin
from dvidia_sim.playback.replayer import Replayer


@pytest.mark.parametrize(("rows", "tolerance"), [(500, 1e-12), (2 * EXACT_ROWS, 0.002)])
def test_blocks_are_numpys_statistics(rows, tolerance):
    values = np.random.default_rng(0).standard_t(3, (rows, 2)) * [1e-5, 1e-3]
    blocks = Blocks(2)
    for chunk in np.array_split(values, 7):
        blocks.add(chunk)
    for column, size in ((1, abs(values[:, 1])), (None, abs(values))):
        assert blocks.block(column) == {
            "count": size.size,
            "rmse": pytest.approx(np.sqrt(np.mean(size**2))),
            "mae": pytest.approx(size.mean()),
            "max_abs": size.max(),
            "p95": pytest.approx(np.percentile(size, 95), rel=tolerance),
        }


@given(st.lists(st.floats(0, 2.2), max_size=20), st.floats(-0.5, 0.5))
def test_chunks_out_of_step_give_the_files_numbers(robot, ur5e, cuts_s, lead_s):
    twin = Replayer(Twin(ur5e)).feed(robot, last=True)
    whole, live = Comparison(ur5e), Comparison(ur5e)
    whole.update(robot, twin)
    for a, b in pairwise([-9, *sorted(cuts_s), 9]):
        live.update(robot.where(a, b), twin.where(a + lead_s, b + lead_s))
    for signal, block in whole.summary()["pooled"].items():
        assert live.summary()["pooled"][signal] == pytest.approx(block)


@given(st.floats(0, 3.14), st.integers(0, 99))
def test_rotation_error_is_the_geodesic_angle_whatever_the_quaternions_sign(angle, seed):
    a = poses.pose(np.zeros(3), Rotation.random(rng=seed))
    b = poses.compose(
        a, poses.pose([0.3, 0, 0.4], Rotation.from_rotvec(angle * np.array([0.6, 0, 0.8])))
    )
    b[3:] *= -1
    assert poses.geodesic_rad(a, b) == pytest.approx(angle, abs=1e-9)
    assert poses.distance_m(a, b) == pytest.approx(0.5)


def test_a_sine_peaks_at_its_frequency_with_its_power():
    time_s = np.arange(0, 20, 0.008)
    sine = Channel(time_s, 3 * np.sin(2 * np.pi * 17 * time_s)[:, None])
    frequency_hz, density = amplitude_spectrum(sine, Signal.POSITION)
    assert frequency_hz[density.argmax()] == pytest.approx(17)
    assert np.sum(density**2) * frequency_hz[0] == pytest.approx(3**2 / 2, rel=1e-3)


@given(st.integers(0, 99_999))
def test_thinning_a_plot_keeps_a_one_sample_spike(where):
    values = np.sin(np.arange(100_000) / 999)
    values[where] = -5
    rows = extremes(values)
    assert where in rows
    assert len(rows) <= 2 * BUCKETS + 2
