"""`dvidia dashboard` as its own process, in a real browser."""

import io
import re
import signal
import socket
import time
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import pytest
import rclpy
from image_bags import bag_with_images
from PIL import Image
from playwright.sync_api import expect
from sensor_msgs.msg import Image as ImageMessage

from dvidia_fidelity.dashboard.server import serving
from dvidia_hw import Signal, write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"
WIDE, NARROW = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
PATIENCE_S = 120
# Two rods, since a UR's meshes take a browser with no graphics card a second a frame.
ARM = """<mujoco><worldbody>
<body name="upper" pos="0 0 .1"><joint name="pan" axis="0 0 1" range="-170 170"/>
  <geom type="capsule" size=".03" fromto="0 0 0 0 0 .3" rgba=".2 .2 .2 1"/>
  <body name="fore" pos="0 0 .3"><joint name="lift" axis="0 1 0" range="-170 170"/>
    <geom type="capsule" size=".03" fromto="0 0 0 .3 0 0" rgba=".2 .2 .2 1"/>
</body></body></worldbody></mujoco>"""
PROFILE = """description: arm.xml
cameras:
  eye: {link: world, intrinsics: {width: 64, height: 48, fx: 50, fy: 50, cx: 32, cy: 24}}
"""
expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture
def cell(tmp_path):
    """Write the files. Return what makes a synthetic run whose `lift` is off after a second."""
    (tmp_path / "arm.xml").write_text(ARM)
    (tmp_path / "arm.yaml").write_text(PROFILE)
    (tmp_path / "guards.yaml").write_text("guards:\n  fast: {kind: joint_speed, max_rad_s: 0.3}")

    def run(moves):
        profile = load_profile(tmp_path / "arm.yaml")
        tour = point_to_point([[0, 0], [0.4, -0.3]] * moves, move_s=1, rest_s=0.1, period_s=0.008)
        robot = replay(replace(tour, joint_names=("pan", "lift")), profile)
        states = robot[Signal.POSITION]
        states.values[(states.time_s >= 1) & (states.time_s < 1.2), 1] += 0.04
        return robot

    return run


@pytest.fixture
def opened(browser):
    """Open the page of a dashboard that has been started. At the end, check what all must do."""
    context, requests, errors, addresses = browser.new_context(viewport=WIDE), [], [], set()
    context.set_default_timeout(1000 * PATIENCE_S)

    def open_page(address, viewport=WIDE):
        page = context.new_page()
        page.set_viewport_size(viewport)
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda connection: requests.append(connection.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        addresses.add(urlsplit(address).netloc)
        page.goto(address)
        page.wait_for_selector("#banner")
        return page

    yield open_page
    context.close()
    assert errors == []
    assert {urlsplit(url).netloc for url in requests} - {""} == addresses


def address_of(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return re.fullmatch(r"The dashboard is at (http://127\.0\.0\.1:\d+)\n", line)[1]


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.1)


def is_ghost(red, blue):
    return (red > 200) & (red > blue + 30)  # It is this light only where no robot is behind it.


def is_robot(red, blue):
    return red + blue < 100


def count_pixels(page, is_wanted):
    """Count pixels of the three-dimensional view, beside the browser's notice about WebGL."""
    view = page.screenshot(clip={"x": 680, "y": 0, "width": 270, "height": 760})
    pixels = np.asarray(Image.open(io.BytesIO(view)), int)
    return is_wanted(pixels[..., 0], pixels[..., 2]).sum()


def end(process):
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    assert "Traceback" not in errors


def test_a_recording_is_played_and_its_worst_moment_is_a_click_away(start, opened, cell, tmp_path):
    bag_with_images(tmp_path / MARKUP, cell(2))
    words = ("--profile", "arm.yaml", "--guards", "guards.yaml", "--port", 0)
    process = start("dashboard", MARKUP, *words)
    page = opened(address := address_of(process))
    expect(page.locator("#banner")).to_contain_text(MARKUP)
    expect(page.locator("#synthetic")).to_be_visible()
    assert page.locator("img[src=x], a[href^=http], .tabler-icon-share").count() == 0
    with pytest.raises(ConnectionRefusedError):  # It listens on that one address.
        socket.create_connection(("127.0.0.2", urlsplit(address).port))

    page.get_by_role("button", name=re.compile(r"^1\.\d\d s: position, 40")).click()
    page.locator("input[value='1×']:visible").click()
    page.get_by_role("option", name="10×", exact=True).click()
    wait_until(lambda: count_pixels(page, is_ghost) > 500)
    assert count_pixels(page, is_robot) > 500
    expect(page.locator(".u-title").first).to_have_text("Position residual, in mrad")
    expect(page.locator("#state")).to_contain_text("lift residuals: position is off by")
    expect(page.locator("#residuals tr", has_text="lift").locator(".over")).to_have_count(1)
    seconds = page.locator("input[value^='1.']:visible").element_handle()
    page.get_by_role("checkbox").first.check()
    wait_until(lambda: float(seconds.input_value()) > 1.5)
    page.get_by_role("button", name="twin: fast is active").first.click()
    page.get_by_role("tab", name="Status").click()
    expect(page.locator("#events tr", has_text="twin")).to_contain_text("fast is active")
    expect(page.locator("#offsets")).to_contain_text("Clock offset")
    page.get_by_role("tab", name="Cameras").click()
    expect(page.get_by_text("eye, as the twin sees it")).to_be_visible()
    expect(page.get_by_text("/image", exact=True)).to_be_visible()
    expect(page.locator("img:visible")).to_have_count(2)

    page.set_viewport_size(NARROW)
    expect(page.locator("#synthetic")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
    end(process)


def test_a_trial_says_how_it_ended_and_jumps_to_its_guard(start, opened, dvidia):
    assert dvidia("sweep", "careless", "--trials", 2, "--out", "sweep")[0] == 0
    process = start("dashboard", "sweep/trials/00000.json", "--port", 0)
    page = opened(address_of(process), NARROW)  # The UR's meshes are quicker to draw small.
    expect(page.locator("#banner")).to_contain_text("Trial 0 of")
    expect(page.locator("#state")).to_contain_text("a guard would have stopped it (hard_push)")
    expect(page.locator("#synthetic")).to_be_visible()
    (jump := page.get_by_role("button", name="twin: hard_push is active")).click()
    label = jump.get_by_text("hard_push")
    assert label.evaluate("label => label.scrollWidth <= label.clientWidth")
    page.get_by_text("Plots · Status").click()
    page.get_by_role("tab", name="Status").click()
    expect(page.locator("#events")).to_contain_text("hard_push is active")
    end(process)


def test_a_live_page_follows_the_monitor_and_says_when_it_is_stale(start, opened, cell, tmp_path):
    write_recording(cell(100), tmp_path / "log.mcap")
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node("onlooker", context=context)
    pictures = node.create_publisher(ImageMessage, "/camera/eye/color/image_raw", 1)
    start("shadow", "--profile", "arm.yaml")
    start("monitor", "--profile", "arm.yaml", "--guards", "guards.yaml")
    process = start("dashboard", "--port", 0)  # It takes the shadow's profile.
    address = address_of(process)
    play = start(
        "play", "log.mcap", "--profile", "arm.yaml", "--listeners", 3, "--wait", PATIENCE_S
    )

    costly = ("/fidelity/joint_residuals", "/twin/contacts", pictures.topic_name)
    # It subscribes to the robot last of all, in its first tick.
    topic = "/replay/joint_states"
    listeners = partial(node.get_subscriptions_info_by_topic, topic)
    wait_until(lambda: "dvidia_dashboard" in [each.node_name for each in listeners()])
    assert not any(map(node.count_subscribers, costly))
    page = opened(address)
    expect(page.locator("#residuals tr", has_text="lift")).to_contain_text("mrad")
    expect(page.locator("#state")).to_be_visible()
    expect(page.locator("#synthetic")).to_be_visible()
    expect(page.locator("#silence")).to_be_hidden()
    page.get_by_role("tab", name="Status").click()
    for side in ("robot", "twin"):
        expect(page.locator("#events tr", has_text=side).first).to_contain_text("fast is")
    for name in costly:
        (subscriber,) = node.get_subscriptions_info_by_topic(name)
        assert subscriber.qos_profile.reliability.name == "BEST_EFFORT"
    published = node.get_publisher_names_and_types_by_node("dvidia_dashboard", "/")
    assert {name for name, _ in published} <= {"/rosout", "/parameter_events"}
    assert node.get_client_names_and_types_by_node("dvidia_dashboard", "/") == []

    play.terminate()
    page.get_by_role("tab", name="Cameras").click()

    def shows(encoding, text):
        pictures.publish(ImageMessage(height=1, width=1, step=3, encoding=encoding, data=[9] * 3))
        return page.locator(text).count()

    wait_until(lambda: shows(MARKUP, f":text('{MARKUP}')"))
    wait_until(lambda: shows("rgb8", f":text-is('{pictures.topic_name}')"))
    assert page.locator("img[src=x]").count() == 0
    expect(page.locator("#stale")).to_contain_text("The robot has published no joint states for")
    page.close()
    wait_until(lambda: not any(map(node.count_subscribers, costly)))

    page = opened(address)
    end(process)
    expect(page.locator("#silence")).to_be_visible()
    context.shutdown()


def test_no_relay_is_opened_for_a_browser_that_asks(monkeypatch):
    tunnels = []
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *words: tunnels.append(words))
    with serving("127.0.0.1", 0) as server:
        assert server.request_share_url() is None  # viser calls this on a browser's message.
    assert tunnels == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("log.csv", "--profile", "ur5e", "--host", "127.0.0.1\0"), "cannot be listened on"),
        (("log.csv", "--robot", "/cell"), "--robot has no effect on a recording"),
        (("log.csv", "--profile", "ur5e", "--camera-topic", "a"), "has no effect on a table"),
        (("--thresholds", "a.yaml"), "--thresholds has no effect on a live dashboard"),
        (("log.csv", "--profile", "arm.yaml"), "joints"),
        (("nothing.csv",), "nothing.csv"),
    ],
)
def test_bad_arguments_are_refused_in_one_line(dvidia, log, cell, monkeypatch, words, cause):
    monkeypatch.setattr("dvidia_fidelity.dashboard.timeline.show_playback", None)  # It never ends.
    monkeypatch.setattr("dvidia_cli.options.ending_by_signal", lambda: None)  # Leave pytest's.
    code, printed, errors = dvidia("dashboard", *words)
    assert (code, printed) == (2, "")
    assert len([line for line in errors.splitlines() if "warning" not in line]) == 1
    assert cause in errors.replace(": ", " ")
