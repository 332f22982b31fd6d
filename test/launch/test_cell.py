"""Cameras, objects and the standard simulator services, in lockstep."""

import json
import subprocess
import unittest
from contextlib import closing
from functools import partial

import harness
import numpy as np
from client import HOME, Client
from geometry_msgs.msg import PoseStamped
from numpy.testing import assert_allclose
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from simulation_interfaces import msg, srv
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformListener
from visualization_msgs.msg import MarkerArray

from dvidia_core import poses
from dvidia_sim.nodes.geometry import numbers_of, pose_message

WRIST_XYZ_M, WRIST_RPY_RAD, LATE_S = [0.012, -0.07, 0.03], [0.05, -0.03, 0.02], 0.035
# With rigid gears, tf shows where the links really are.
PROFILE = f"""extends: ur5e_2f85
stiffness: {{enabled: false}}
hysteresis: {{enabled: false}}
cameras:
  camera: {{xyz_m: {WRIST_XYZ_M}, rpy_rad: {WRIST_RPY_RAD}, points: true}}
  late:
    xyz_m: {WRIST_XYZ_M}
    rpy_rad: {WRIST_RPY_RAD}
    intrinsics: {{width: 320, height: 240, fx: 200, fy: 200, cx: 159.5, cy: 119.5}}
    rate_hz: 10
    stamp_offset_s: {LATE_S}
    delay_s: 0.05
"""
# A red, a green and a blue disc on the table make a marker.
DISCS_M = np.array([[0.48, 0.06, 0.0], [0.62, 0.08, 0.0], [0.54, 0.22, 0.0]])
DISCS = "".join(
    f'<geom type="cylinder" pos="{x} {y} -0.001" size="0.03 0.00105" contype="0" conaffinity="0" '
    f'rgba="{" ".join(map(str, np.eye(3)[i]))} 1"/>'
    for i, (x, y, _) in enumerate(DISCS_M)
)
SCENE = f"""<mujoco><worldbody>{DISCS}<geom type="plane" size="2 2 1"/>
  <body name="peg" pos="0 0.5 0.04"><freejoint/>
    <geom type="box" size="0.01 0.01 0.04" mass="0.1" rgba="0.5 0.5 0.5 1"/></body>
</worldbody></mujoco>"""
BALL = '<mujoco><worldbody><body><freejoint/><geom size="0.02"/></body></worldbody></mujoco>'
AT_THE_PEG = np.array([-0.007, -1.321, 2.043, -2.292, -1.571, -0.007])
OK, STATE = msg.Result.RESULT_OK, msg.SimulationState


def generate_test_description():
    return harness.included(
        use_sim_time=True,
        real_time_factor=2,
        ground_truth=True,
        profile=harness.written("cameras.yaml", PROFILE),
        scene=harness.written("discs.xml", SCENE),
    )


def seconds(message):
    return Time.from_msg(message.header.stamp).nanoseconds / 1e9


def masks_of(colour):
    levels = np.reshape(colour.data, (colour.height, colour.width, 3)).astype(int)
    return [2 * levels[..., i] > levels.sum(axis=2) + 30 for i in range(3)]


def is_in_view(colour):
    return all(0 < mask.sum() == mask[1:-1, 1:-1].sum() for mask in masks_of(colour))


def depths_m(depth):
    return np.frombuffer(depth.data, "<u2").reshape(depth.height, depth.width) / 1000


def detected(colour, depth, info):
    """Return the marker's pose in the camera's frame."""
    centres_m = []
    for mask in masks_of(colour):
        rows, columns = np.nonzero(mask)
        z_m = depths_m(depth)[rows, columns]
        rays = np.linalg.solve(info.k.reshape(3, 3), [columns, rows, np.ones(len(rows))])
        centres_m.append(np.average(rays * z_m, axis=1, weights=z_m**3))  # by each pixel's area
    middle_m = np.mean(centres_m, axis=0)
    return poses.pose(
        middle_m, Rotation.align_vectors(centres_m - middle_m, DISCS_M - DISCS_M.mean(axis=0))[0]
    )


class TestCell(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ros = cls.enterClassContext(closing(Client()))
        cls.ros.wait_until_up(harness.CONTROLLERS)

    def ask(self, name, kind, expected=OK, /, **fields):
        answer = self.ros.call(name, kind, **fields)
        assert answer.result.result == expected, answer.result
        return answer

    def pose_of(self, entity):
        pose = self.ask("get_entity_state", srv.GetEntityState, entity=entity).state.pose
        return numbers_of(pose.position, pose.orientation)

    def set_state(self, state):
        self.ask("set_simulation_state", srv.SetSimulationState, state=STATE(state=state))

    def test_1_known_points_project_through_camera_info_and_tf(self):
        ros, tf = self.ros, Buffer()
        listener = TransformListener(tf, ros.node)
        (info,) = ros.listen("camera/camera/color/camera_info", CameraInfo)
        (colour,) = ros.listen("camera/camera/color/image_raw", Image)
        (depth,) = ros.listen("camera/camera/aligned_depth_to_color/image_raw", Image)
        assert (colour.encoding, depth.encoding) == ("rgb8", "16UC1")
        frames = "camera_color_optical_frame", "world", colour.header.stamp
        assert colour.header.frame_id == frames[0]
        ros.until(lambda: tf.can_transform(*frames))
        found = tf.lookup_transform(*frames).transform
        listener.unregister()
        camera_T_world = numbers_of(found.translation, found.rotation)
        seen_m = poses.rotation_of(camera_T_world).apply(DISCS_M) + camera_T_world[:3]
        for mask, point_m in zip(masks_of(colour), seen_m, strict=True):
            column, row, _ = info.k.reshape(3, 3) @ point_m / point_m[2]
            off_px = np.linalg.norm(np.argwhere(mask).mean(axis=0) - (row, column))
            off_m = depths_m(depth)[round(row), round(column)] - point_m[2]
            print(f"A disc is off by {off_px:.2f} px, and its depth by {1e3 * off_m:.2f} mm.")
            assert off_px < 1
            assert abs(off_m) < 1e-3

        (cloud,) = ros.listen("camera/camera/depth/color/points", PointCloud2)
        points = np.reshape(cloud.data, (cloud.width, cloud.point_step))
        is_red = points[:, 18] > 2 * points[:, 16].astype(int)
        assert_allclose(points[is_red, :12].copy().view("<f4").mean(axis=0), seen_m[0], atol=1e-3)

    def test_2_no_frame_is_skipped_and_a_bag_shows_the_cameras_pose_and_latency(self):
        ros, node, colours, depths = self.ros, self.ros.node, {}, {}
        (info,) = ros.listen("camera/late/color/camera_info", CameraInfo)
        marker = node.create_publisher(PoseStamped, "marker_pose", 100)

        def on_image(kept, image):
            kept[stamp_s := seconds(image)] = image
            if stamp_s in colours and stamp_s in depths and is_in_view(colours[stamp_s]):
                pose = pose_message(detected(colours[stamp_s], depths[stamp_s], info))
                marker.publish(PoseStamped(header=image.header, pose=pose))

        bag, out = harness.FOLDER / "marker.mcap", harness.FOLDER / "marker"
        recorder = subprocess.Popen(["dvidia", "record", "--out", bag])
        self.addCleanup(recorder.kill)
        ros.until(marker.get_subscription_count)
        for kept, stream in ((colours, "color"), (depths, "aligned_depth_to_color")):
            topic = f"camera/late/{stream}/image_raw"
            heard = node.create_subscription(Image, topic, partial(on_image, kept), 50)
            self.addCleanup(node.destroy_subscription, heard)
        ros.until(lambda: colours and depths)  # The fit needs pictures of all the moves.
        for tilt, lean, spin in [(1, 1, 1), (-1, 1, -1), (-1, -1, 1), (1, -1, -1), (0, 0, 0)]:
            turns_rad = [0.1 * spin, -0.1 * tilt, 0, 0.3 * tilt, 0.25 * lean, 0.8 * spin]
            assert ros.move(HOME + turns_rad, 1.6)
        end_s = ros.now_s() + 0.3
        ros.until(lambda: min(max(colours), max(depths)) > end_s)
        recorder.terminate()
        assert recorder.wait(30) == 0
        assert_allclose(np.diff(sorted(colours)), 0.1, atol=1e-6)
        profile = f"--profile={harness.FOLDER / 'cameras.yaml'}"
        subprocess.run(["dvidia", "score", bag, profile, "--out", out], check=True)
        camera = json.loads((out / "report.json").read_text())["camera"]
        print(camera)
        assert camera["link"] == "tool0"
        assert np.linalg.norm(np.subtract(camera["pose"]["xyz_m"], WRIST_XYZ_M)) < 1e-3
        assert abs(camera["stamp_offset_s"] - LATE_S) < 2e-3

    def test_3_an_object_is_placed_grasped_and_found_again(self):
        ros, state = self.ros, msg.EntityState()
        self.ask("reset_simulation", srv.ResetSimulation)
        state.pose = pose_message(poses.from_rpy((0.5, 0.13, 0.04), (0, 0, 0)))
        request = srv.SetEntityState.Request()
        flags = {"set_pose": True} if hasattr(request, "set_pose") else {}
        self.ask("set_entity_state", srv.SetEntityState, entity="peg", state=state, **flags)
        assert ros.move(AT_THE_PEG, 1.5)
        assert ros.grip(0.79).stalled
        assert ros.move(HOME, 1.5)
        (tcp,) = ros.listen("ground_truth/tcp_pose", PoseStamped)
        held = self.pose_of("peg")
        assert held[2] > 0.28
        assert_allclose(held[:2], -numbers_of(tcp.pose.position)[:2], atol=3e-3)

        def on_tf():
            links = ros.listen("tf", TFMessage, 30, qos=30)
            found = {link.child_frame_id: link.transform for m in links for link in m.transforms}
            return found.get("ground_truth/peg")

        assert_allclose(numbers_of(ros.until(on_tf).translation), held[:3], atol=1e-3)
        ros.grip(0.0)
        self.ask("reset_simulation", srv.ResetSimulation)
        assert_allclose(self.pose_of("peg")[:3], [0, 0.5, 0.04], atol=1e-3)

    def test_4_a_spawned_ball_falls_for_as_long_as_the_paused_twin_is_stepped(self):
        ros = self.ros
        features = ros.call("get_simulator_features", srv.GetSimulatorFeatures).features
        assert {features.SPAWNING, features.STEP_SIMULATION_MULTIPLE} <= set(features.features)
        self.ask("step_simulation", srv.StepSimulation, msg.Result.RESULT_OPERATION_FAILED)
        self.set_state(STATE.STATE_PAUSED)
        self.ask("step_simulation", srv.StepSimulation)
        start = PoseStamped(pose=pose_message(poses.from_rpy((0.2, 0, 1), (0, 0, 0))))
        start.header.frame_id = "peg"
        ball = {"name": "peg", "initial_pose": start, "resource_string": BALL}
        if hasattr(srv.SpawnEntity.Request(), "entity_resource"):
            ball["entity_resource"] = msg.Resource(resource_string=ball.pop("resource_string"))
        self.ask("spawn_entity", srv.SpawnEntity, srv.SpawnEntity.Response.NAME_NOT_UNIQUE, **ball)
        name = self.ask("spawn_entity", srv.SpawnEntity, allow_renaming=True, **ball).entity_name
        self.ask("step_simulation", srv.StepSimulation, steps=100)
        assert_allclose(
            self.pose_of(name)[:3], [0.2, 0.5, 1.04 - 9.81 * 0.2 * 0.201 / 2], atol=5e-4
        )
        filters = msg.EntityFilters(filter="^peg")
        listed = self.ask("get_entities_states", srv.GetEntitiesStates, filters=filters)
        assert listed.entities == ["peg", "peg_1"]
        assert abs(listed.states[1].twist.linear.z + 9.81 * 0.2) < 1e-6
        ros.until(lambda: len(ros.latched("dvidia_twin/scene", MarkerArray).markers) == 7)
        self.set_state(STATE.STATE_PLAYING)

        self.ask("delete_entity", srv.DeleteEntity, entity="peg")
        self.ask("delete_entity", srv.DeleteEntity, msg.Result.RESULT_NOT_FOUND, entity="peg")
        assert ros.listen("camera/late/color/image_raw", Image)
        self.ask("reset_simulation", srv.ResetSimulation)
        assert self.ask("get_entities", srv.GetEntities).entities == ["robot", "peg"]
        assert ros.move(HOME + 0.1, 0.5)
