"""Synthetic bags of a robot with a camera."""

from io import BytesIO

import numpy as np
from PIL import Image
from rosbags import rosbag2

from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode, encode_provenance

STAMPS_S = np.arange(0.03, 1.9, 0.1)


def image_message(number, time_s, encoding):
    """The image's red is ten times its number."""
    types, pixels = wire.jazzy_types().types, np.full((16, 24, 3), (10 * number, 0, 200), np.uint8)
    stamp = types["builtin_interfaces/msg/Time"](int(time_s), round(time_s % 1 * 1e9))
    header = types["std_msgs/msg/Header"](stamp, "camera")
    if encoding.endswith("png"):
        pixels = np.full((16, 24), 900, np.uint16) if encoding == "depth png" else pixels
        Image.fromarray(pixels).save(packed := BytesIO(), "png")
        data = np.frombuffer(packed.getvalue(), np.uint8)
        return types["sensor_msgs/msg/CompressedImage"](header, "png", data)
    return types["sensor_msgs/msg/Image"](
        header, 16, 24, encoding, 0, 72, pixels[..., ::-1].ravel()
    )


def bag_with_images(
    path, robot, encoding="bgr8", stamps_s=STAMPS_S, *, is_compressed=False, messages=None
):
    """`messages` replaces the images with pairs of an arrival time and a serialised Image."""
    images = [image_message(n, 100 + at_s, encoding) for n, at_s in enumerate(stamps_s)]
    messages = messages or zip(stamps_s, map(wire.serialize, images), strict=True)
    states = [(100.0, graph.PROVENANCE, encode_provenance(robot)), *encode(robot, shift_s=100.0)]
    rows = [(at_s, topic.under("/"), topic.type, raw) for at_s, topic, raw in states]
    rows += [(100 + at_s, "/image", images[0].__msgtype__, raw) for at_s, raw in messages]
    writer = rosbag2.Writer(path, version=9)
    if is_compressed:
        writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {
            name: writer.add_connection(name, kind, typestore=wire.jazzy_types())
            for name, kind in {row[1:3] for row in rows}
        }
        for number, (at_s, name, _, raw) in enumerate(sorted(rows, key=lambda row: row[0])):
            writer.write(connections[name], wire.nanoseconds(at_s) + number, raw)
    return path
