"""Colour images and their calibration, from ROS messages."""

from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dvidia_core.errors import InputError

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_PILLOW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "mono8": "L"}


def colour_of(message: Any, topic: str) -> NDArray[np.uint8]:
    """Return an Image's or a CompressedImage's red, green and blue, shaped (row, column, 3)."""
    encoding = getattr(message, "encoding", None)
    if encoding is not None and encoding not in _PILLOW_MODES:
        remedy = f"give a topic with {', '.join(_PILLOW_MODES)}"
        raise InputError(topic, f"has the encoding {encoding[:40]}", remedy)
    try:
        if encoding is None:
            return np.asarray(Image.open(BytesIO(message.data)).convert("RGB"))
        mode, size = _PILLOW_MODES[encoding], (message.width, message.height)
        kind = "L" if mode == "L" else "RGB"
        image = Image.frombytes(kind, size, bytes(message.data), "raw", mode, message.step)
        return np.asarray(image.convert("RGB"))
    except (OSError, ValueError) as error:
        cause = f"has an image that cannot be read ({str(error)[:80]})"
        raise InputError(topic, cause, "check its publisher") from None


def intrinsics_of(info: Any) -> dict[str, Any]:
    """Return a CameraInfo with the keys that a profile's `intrinsics` has."""
    k, distortion = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)  # ROS 2, or ROS 1
    lens = {"fx": k[0], "fy": k[4], "cx": k[2], "cy": k[5]}
    size = {"width": info.width, "height": info.height}
    return (
        size
        | {key: float(v) for key, v in lens.items()}
        | {"distortion": [*map(float, distortion)]}
    )
