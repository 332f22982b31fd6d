"""Distances, the skeleton, and the zone and clearance guards, against closed forms."""

from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from arms import arm_with
from scipy.optimize import lsq_linear

from dvidia_core import poses
from dvidia_core.distances import box_distances, segment_distances
from dvidia_core.guards.engine import Engine
from dvidia_core.guards.loader import load_guards
from dvidia_core.kinematics import frame_origins_m
from dvidia_core.neighbours import Neighbour, NeighbourMerger
from dvidia_core.skeleton import Skeleton
from dvidia_hw import Channel, InputError, Signal, Trace
from dvidia_sim import load_profile

TIME_S = np.arange(2001) / 1000
# Two links of 0.5 m in the plane z = 0.2, and a tool of 0.1 m.
PLANAR = SimpleNamespace(
    arm=arm_with(
        ("upper", "fore"), origin_xyz_m=[[0, 0, 0.2], [0.5, 0, 0]], tool0_xyz_m=[0.5, 0, 0]
    ),
    tool0_T_tcp=poses.from_rpy((0.1, 0, 0), (0, 0, 0)),
)
# With its elbow straight, it turns at 1 rad/s from -1 to 1 rad.
SWEEP = Trace("sweep", {Signal.POSITION: Channel(TIME_S, np.c_[TIME_S - 1, 0 * TIME_S])})
FACING = Neighbour(
    "right", **vars(PLANAR), base_T_neighbour=poses.from_rpy((2, 0, 0), (0, 0, np.pi))
)


@pytest.fixture
def guard(tmp_path):
    def load(keys, robot=PLANAR, neighbours=()):
        (tmp_path / "guards.yaml").write_text(f"guards: {{g: {{{keys}}}}}")
        return load_guards(tmp_path / "guards.yaml", robot.arm, neighbours)

    return load


def events_of(guards, trace=SWEEP, robot=PLANAR):
    return Engine(guards.by_name, robot).update(trace, last=True)


def between(first, second):
    out_m = np.empty((1, 1, 1))
    segment_distances(np.array([first], float), np.array([second], float), out_m)
    return out_m.item()


@pytest.mark.parametrize(
    ("other", "expected_m"),
    [
        ([(0.5, -1, 3), (0.5, 1, 3)], 3),  # skew
        ([(0.5, -1, 0), (0.5, 1, 0)], 0),  # crossing
        ([(-1, 2, 0), (0.5, 2, 0)], 2),  # parallel
        ([(9, 4, 0), (4, 4, 0)], 5),  # parallel, with no overlap
        ([(3, 0, 0), (5, 0, 0)], 2),  # on one line
        ([(0.25, 3, 4), (0.25, 3, 4)], 5),  # a point
    ],
)
def test_the_distance_between_segments(other, expected_m):
    unit = [(0, 0, 0), (1, 0, 0)]
    assert between(unit, other) == pytest.approx(expected_m)
    assert between(other, unit) == pytest.approx(expected_m)


def test_random_segments_agree_with_bounded_least_squares():
    for a, b, c, d in np.random.default_rng(0).normal(size=(300, 4, 3)):
        best = lsq_linear(np.c_[b - a, c - d], c - a, (0, 1), "bvls")
        assert between([a, b], [c, d]) == pytest.approx(np.sqrt(2 * best.cost), abs=1e-9)


@pytest.mark.parametrize(
    ("segment", "nearest_m", "farthest_m"),
    [
        ([(-5, 0, 0), (3, 0, 0)], -1, 4),  # through the centre
        ([(4, 0, 0), (0, 4, 0)], np.sqrt(2), 3),  # past an edge
        ([(-4, 5, 0), (4, 5, 0)], 4, 5),  # along a face
        ([(2, 2, 2), (3, 3, 3)], np.sqrt(3), np.sqrt(12)),  # away from a corner
    ],
)
def test_the_distance_from_a_cube(segment, nearest_m, farthest_m):
    for farthest, expected_m in ((False, nearest_m), (True, farthest_m)):
        out_m = np.empty((1, 1))
        box_distances(np.array([segment], float), np.ones(3), farthest, out_m)
        assert out_m.item() == pytest.approx(expected_m, abs=1e-5)


def test_a_skeleton_passes_through_every_joint_and_beside_an_offset_link():
    profile = load_profile("ur5e_2f85")
    skeleton, q_rad = Skeleton(profile), np.random.default_rng(0).uniform(-3, 3, (20, 6))
    joints_m = frame_origins_m(profile.arm, q_rad, profile.tool0_T_tcp)
    points_m = skeleton.points_m(q_rad)
    assert points_m[:, [*skeleton.first_segments[1:], -1]] == pytest.approx(joints_m)
    # A UR5e's upper arm runs 0.11 m to the side of the line from its shoulder to its elbow.
    upper_arm_m = skeleton.points_m(np.zeros((1, 6)))[0, slice(*skeleton.first_segments[2:4])]
    assert upper_arm_m[:, 1].min() == pytest.approx(-0.113, abs=0.001)
    assert skeleton.default_radius_m == pytest.approx(0.06, abs=0.001)


def test_a_slides_travel_is_part_of_its_link():
    arm = arm_with(("ram",), joint_types="slide", tool0_xyz_m=[0, 0, 0.1])
    skeleton = Skeleton(SimpleNamespace(arm=arm, tool0_T_tcp=PLANAR.tool0_T_tcp))
    points_m = skeleton.points_m(np.array([[0.7]]))[0]
    assert points_m[skeleton.first_segments, 2] == pytest.approx([0, 0, 0.8])
    assert points_m[-1] == pytest.approx([0.1, 0, 0.8])


@pytest.mark.parametrize(("x_m", "link"), [(0.3, "upper"), (0.8, "fore")])
def test_a_link_enters_a_zone_that_the_tcp_misses(guard, x_m, link):
    ball = f"kind: zone, centre_m: [{x_m}, 0, 0.2], radius_m: 0.06, link_radius_m: 0.04"
    enters, leaves = events_of(guard(ball))
    reach_rad = np.arcsin(0.1 / x_m)
    assert enters.part == link
    assert enters.time_s == pytest.approx(1 - reach_rad, abs=0.001)
    assert leaves.time_s == pytest.approx(1 + reach_rad, abs=0.001)
    assert events_of(guard(f"{ball}, check: tcp")) == []


def test_the_base_may_stand_in_a_zone(guard):
    table = "kind: zone, centre_m: [0, 0, 0], size_m: [4, 4, 0.2], link_radius_m: "
    assert events_of(guard(table + "0.09")) == []
    assert events_of(guard(table + "0.11"))[0].excess == pytest.approx(0.01)


def test_an_elbow_leaves_a_fence_that_the_tcp_stays_in(guard):
    q_rad = np.c_[TIME_S / 2, -TIME_S]  # The elbow rises in y, and the TCP stays near y = 0.
    folding = Trace("folding", {Signal.POSITION: Channel(TIME_S, q_rad)})
    fence = (
        "kind: zone, keep: inside, centre_m: [0, 0, 0], size_m: [3, 0.7, 3], link_radius_m: 0.05"
    )
    (event,) = events_of(guard(fence), folding)
    assert event.part in ("upper", "fore")
    assert event.time_s == pytest.approx(2 * np.arcsin(0.3 / 0.5), abs=0.001)
    assert events_of(guard(f"{fence}, check: tcp"), folding) == []


def beside(*neighbours_rad):
    """Return the sweep, with neighbours that stand still and are sampled at other times."""
    time_s = np.arange(-1, 252) * 0.008
    others = Channel(time_s, np.tile(np.ravel(neighbours_rad), (len(time_s), 1)).astype(float))
    return Trace("cell", {**SWEEP.channels, Signal.NEIGHBOUR_POSITION: others})


def test_clearance_from_an_arm_that_points_at_this_one(guard):
    # The other's TCP is at x = 0.9, so it is 0.9 sin(q) from this arm's forearm.
    keys = "kind: clearance, min_m: 0.1, link_radius_m: 0.03, tool_radius_m: 0.02"
    far = FACING._replace(name="far", base_T_neighbour=poses.from_rpy((0, 5, 0), (0, 0, 0)))
    guards, cell = guard(keys, neighbours=[far, FACING]), beside([1, 1], [0, 0])
    enters, leaves = events_of(guards, cell)
    assert enters.part == "fore and right/tool"
    assert enters.time_s == pytest.approx(1 - np.arcsin(0.15 / 0.9), abs=0.001)
    assert leaves.time_s == pytest.approx(1 + np.arcsin(0.15 / 0.9), abs=0.001)

    engine = Engine(guards.by_name, PLANAR)
    chunks = (cell.where(a, b) for a, b in pairwise(np.arange(-0.1, 2.2, 0.013)))
    assert [event for chunk in chunks for event in engine.update(chunk)] == [enters, leaves]
    assert events_of(guards, beside([0, 0], [np.pi / 2, 0])) == []
    only_far = guard(f"{keys}, other: far", neighbours=[far, FACING])
    assert [neighbour.name for neighbour in only_far.neighbours] == ["far"]
    assert events_of(only_far, beside([0, 0])) == []


def test_merged_neighbours_end_with_the_one_that_falls_silent():
    fast, slow = (Channel(t, t[:, None]) for t in (np.arange(10.0), np.arange(0.5, 6, 2)))
    merger = NeighbourMerger(2)
    assert merger.feed([fast[:3], None]) is None
    merged = Channel.join([merger.feed([None, slow[:2]]), merger.feed([fast[3:], slow[2:]])])
    assert merged.time_s.tolist() == [0, 1, 2, 3, 4]
    assert merged.values[1:, 1] == pytest.approx([1, 2, 3, 4])


@pytest.mark.parametrize(
    ("keys", "neighbours", "message"),
    [
        ("kind: clearance, min_m: 0.1", [], "--world"),
        ("kind: clearance, min_m: 0.1, other: rigth", [FACING], "did you mean right"),
        ("kind: clearance, min_m: 50", [FACING], "min_m"),
        ("kind: clearance, min_m: 0.1, namespaces: {right: a b}", [FACING], "namespaces"),
        ("kind: clearance, min_m: 0.1, namespaces: {a: /a, b: /b}", [FACING], "are right"),
        ("kind: zone, centre_m: [1, 0, 0], radius_m: 0.1, keep: inside, check: links", [], "first"),
        ("kind: joint_speed, max_rad_s: [1, 1, 1]", [], "one for all 2"),
        ("kind: joint_speed, max_rad_s: {elbow_joint: 1}", [], "choose from upper, fore"),
    ],
)
def test_a_guard_that_does_not_suit_the_cell(guard, keys, neighbours, message):
    with pytest.raises(InputError, match=f"guard g.*{message}"):
        guard(keys, neighbours=neighbours)


def test_the_bundled_guards_name_the_joints_of_any_arm():
    fast = Trace("", {Signal.VELOCITY: Channel(TIME_S, np.tile([0, 4.0], (len(TIME_S), 1)))})
    (event,) = events_of(load_guards(None, PLANAR.arm), fast)
    assert str(event) == "fast_joint is active: fore, 1 rad/s beyond its limit"


def test_stored_guards_keep_their_hash():
    formats = Path(__file__).parents[1] / "formats"
    guards = load_guards(formats / "bundle/guards.yaml", load_profile().arm)
    assert f'"guards_sha256": "{guards.sha256}"' in (formats / "replays.json").read_text()
