"""Cameras, against projections that are worked out by hand."""

from importlib import import_module

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dvidia_core import poses
from dvidia_core.graphics import can_draw
from dvidia_core.kinematics import base_T_tool0
from dvidia_hw import InputError
from dvidia_sim import Twin, load_profile, load_world, write_profile

INFO = """image_width: 320
image_height: 200
camera_name: wrist
camera_matrix: {rows: 3, cols: 3, data: [300, 0, 150.2, 0, 280, 110.7, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [DISTORTION]}
"""
SCENE = """<mujoco><worldbody><geom type="plane" size="3 3 1"/>
  <geom type="cylinder" pos="{} {} 0" size="0.008 0.0001" rgba="1 0 0 1"/></worldbody></mujoco>"""
SPOT_M = np.array([0.65, 0.34, 0.0])
WRIST = {"xyz_m": [0.01, -0.07, 0.03], "rpy_rad": [0.1, -0.15, 0.3], "camera_info": "info.yaml"}
ARM = """<robot name="cell"><link name="world"/><link name="base"/><link name="boom"/>
  <link name="hand_color_optical_frame"/><link name="hand_depth_optical_frame"/>
  <link name="top_optical_frame"/>
  <joint name="mount" type="fixed"><parent link="world"/><child link="base"/>
    <origin xyz="1 0 0"/></joint>
  <joint name="turn" type="continuous"><parent link="base"/><child link="boom"/>
    <axis xyz="0 1 0"/></joint>
  <joint name="a" type="fixed"><parent link="boom"/><child link="hand_color_optical_frame"/>
    <origin xyz="0.3 0.1 0"/></joint>
  <joint name="b" type="fixed"><parent link="boom"/><child link="hand_depth_optical_frame"/></joint>
  <joint name="c" type="fixed"><parent link="world"/><child link="top_optical_frame"/>
    <origin xyz="0 0 2"/></joint></robot>"""


@pytest.fixture(scope="module")
def drawing():
    if not can_draw("osmesa"):
        pytest.skip("OSMesa is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYOPENGL_PLATFORM", "osmesa")
        patch.setattr(mujoco, "GLContext", import_module("mujoco.osmesa").GLContext, raising=False)
        yield


@pytest.fixture
def wrist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scene.xml").write_text(SCENE.format(*SPOT_M))

    def twin(distortion=(0, 0, 0, 0, 0), seed=None, **settings):
        (tmp_path / "info.yaml").write_text(INFO.replace("DISTORTION", str(distortion)[1:-1]))
        return Twin(load_profile("ur5e", cameras={"eye": WRIST | settings}), "scene.xml", seed)

    return twin


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0, 0), (-0.25, 0.08, 0.004, -0.003, 0.01)])
def test_a_point_is_at_its_pixel_and_every_depth_is_right(drawing, wrist, distortion):
    twin = wrist(distortion)
    camera, (k1, k2, p1, p2, k3) = twin.world.cameras["eye"], distortion
    (flange,) = base_T_tool0(twin.profile.arm, twin.data.qpos[None, twin.qpos])
    mount = poses.from_rpy(WRIST["xyz_m"], WRIST["rpy_rad"])
    world_T_camera = poses.compose(poses.compose(twin.world_T_base, flange), mount)
    seen_m = poses.compose(poses.invert(world_T_camera), np.r_[SPOT_M, 0, 0, 0, 1])[:3]
    x, y = seen_m[:2] / seen_m[2]
    r2 = x * x + y * y
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    column = 150.2 + 300 * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x))
    row = 110.7 + 280 * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y))

    colour, depth_m = camera.capture()
    assert r2 > 0.1  # Here the distortion is several pixels.
    assert_allclose(np.argwhere(colour[..., 1] < 30).mean(axis=0), [row, column], atol=0.5)
    points_m = poses.rotation_of(world_T_camera).apply(camera.points_m(depth_m).reshape(-1, 3))
    assert_allclose(points_m[:, 2] + world_T_camera[2], 0, atol=4e-4)


def test_a_seed_adds_noise_and_holes_and_the_range_always_holds(drawing, wrist):
    exact = wrist().world.cameras["eye"].capture()
    settings = {"colour_noise": 4, "depth_noise_m": 0.01, "hole_share": 0.2}
    noisy, again = (wrist(seed=1, **settings).world.cameras["eye"].capture() for _ in range(2))
    assert_array_equal(noisy.depth_m, again.depth_m)
    assert np.std(noisy.colour - exact.colour.astype(float)) == pytest.approx(4, rel=0.03)
    is_measured = noisy.depth_m > 0
    assert is_measured.mean() == pytest.approx(0.8, abs=0.01)
    errors_m = (noisy.depth_m - exact.depth_m) / exact.depth_m**2
    assert errors_m[is_measured].std() == pytest.approx(0.01, rel=0.03)
    short = wrist(range_m=[0.1, 0.47]).world.cameras["eye"].capture()
    assert_array_equal(short.depth_m, np.where(exact.depth_m <= 0.47, exact.depth_m, 0))


def test_a_written_profile_holds_its_cameras_and_needs_no_calibration_file(wrist, tmp_path):
    profile = wrist((0.1, 0, 0, 0, 0), rate_hz=6).profile
    write_profile(profile, tmp_path / "own.yaml")
    (tmp_path / "info.yaml").unlink()
    assert load_profile("own.yaml").cameras == profile.cameras
    changed = load_profile("own.yaml", cameras={"eye": {"delay_s": 0.1}}).cameras["eye"]
    assert (changed.rate_hz, changed.delay_s, changed.intrinsics.fx) == (6, 0.1, 300)
    assert not load_profile("own.yaml", cameras={"eye": False}).cameras


def test_a_description_has_a_camera_at_each_optical_frame(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    twin = Twin(load_profile(tmp_path / "arm.urdf", cameras={"hand": {"rate_hz": 5}}))
    twin.reset([np.pi / 2])
    cameras = twin.world.cameras
    assert sorted(cameras) == ["hand", "top"]
    assert cameras["hand"].settings.rate_hz == 5
    expected = poses.from_rpy((1, 0.1, -0.3), (0, np.pi / 2, 0))
    assert poses.distance_m(cameras["hand"].world_T_camera, expected) < 1e-3
    assert poses.geodesic_rad(cameras["hand"].world_T_camera, expected) < 1e-3
    assert_allclose(cameras["top"].world_T_camera[:3], [0, 0, 2], atol=1e-9)


def test_a_world_has_its_own_cameras_and_each_robots(tmp_path):
    (tmp_path / "arm.yaml").write_text("extends: ur3e\ncameras:\n  wrist:\n")
    (tmp_path / "world.yaml").write_text("""
        robots: {a: {profile: arm.yaml}, b: {profile: arm.yaml, xyz_m: [0, 1, 0]}}
        cameras: {top: {xyz_m: [0, 0, 2]}, post: {link: b/base, xyz_m: [0, 0, 0.5]},
                  a_wrist: {rate_hz: 5}}""")
    cameras = load_world(tmp_path / "world.yaml").cameras
    assert sorted(cameras) == ["a_wrist", "b_wrist", "post", "top"]
    assert (cameras["a_wrist"].settings.link, cameras["a_wrist"].settings.rate_hz) == ("tool0", 5)
    assert_allclose(cameras["post"].world_T_camera[:3], [0, 1, 0.5], atol=1e-9)
    assert_allclose(cameras["top"].world_T_camera[:3], [0, 0, 2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"link": "tool"}, "link must be one of"),
        ({"rate": 30}, "did you mean rate_hz"),
        ({"rpy_rad": [180, 0, 0]}, "rpy_rad"),
        ({"range_m": [100, 5000]}, "between 0 and 65 m"),
        ({"namespace": "my camera"}, "must start with a letter"),
        ({"camera_info": "scene.xml"}, "scene.xml"),
        ({"distortion": (-3, 0, 0, 0, 0)}, "too strong"),
    ],
)
def test_a_bad_camera_is_refused(wrist, settings, message):
    with pytest.raises(InputError, match=message):
        wrist(**settings).world.cameras["eye"].points_m(np.ones((200, 320)))


def test_view_looks_through_a_camera(drawing, wrist, start, tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    twin = wrist()
    write_profile(twin.profile, "own.yaml")
    words = ("view", "--profile=own.yaml", "--scene=scene.xml", "--camera=eye", "--out=eye.png")
    assert start(*words).wait(60) == 0
    assert_array_equal(Image.open("eye.png"), twin.world.cameras["eye"].capture().colour)
