"""Colour images and their calibration, from ROS messages."""

from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from dvidia_core.errors import InputError

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_PILLOW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "mono8": "L"}


def colour_of(message: Any, topic: str) -> NDArray[np.uint8]:
    """Return an Image's or a CompressedImage's red, green and blue, shaped (row, column, 3)."""
    encoding = getattr(message, "encoding", None)
    if encoding is not None and encoding not in _PILLOW_MODES:
        remedy = f"give a topic with {', '.join(_PILLOW_MODES)}"
        raise InputError(topic, f"has the encoding {encoding[:40]}", remedy)
    try:
        image = Image.open(BytesIO(message.data)) if encoding is None else _raw_image(message)
        if image.mode.startswith(("I", "F")):
            raise InputError(topic, "has depth images", "give a topic in colour or grey")
        if 0 in image.size:
            raise InputError(topic, "has an empty image", "check its publisher")
        return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        why = "it is no JPEG or PNG" if isinstance(error, UnidentifiedImageError) else str(error)
        cause = f"has an image that cannot be read ({why[:80]})"
        raise InputError(topic, cause, "check its publisher") from None


def _raw_image(message: Any) -> Image.Image:
    mode, size = _PILLOW_MODES[message.encoding], (message.width, message.height)
    kind = "L" if mode == "L" else "RGB"
    return Image.frombytes(kind, size, bytes(message.data), "raw", mode, message.step)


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
