"""The key `cameras` of a profile or a world file, and ROS's calibration files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.config import Fraction, NonNegative, Number, Positive, Range, Section, Text
from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import read_mapping, validated
from dvidia_sim.description.tree import MAX_ANGLE_RAD
from dvidia_sim.profile.sections import Place

MAX_CAMERAS = 16
DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")


def _ros_name(text: str) -> str:
    if not re.fullmatch(r"(?!.*__)[A-Za-z]\w*(/[A-Za-z]\w*)*", text, re.ASCII):
        raise ValueError(
            "must start with a letter, and have letters, digits and single underscores"
        )
    return text


def _in_front(range_m: tuple[float, float]) -> tuple[float, float]:
    if range_m[0] <= 0 or range_m[1] > 65:  # A depth image counts millimetres in 16 bits.
        raise ValueError("must lie between 0 and 65 m")
    return range_m


RosName = Annotated[Text, AfterValidator(_ros_name)]
Pixels = Annotated[int, Field(strict=True, ge=8, le=4096)]
Angle = Annotated[Number, Field(ge=-MAX_ANGLE_RAD, le=MAX_ANGLE_RAD)]


class Intrinsics(Section):
    """A pinhole camera with distortion, as in `sensor_msgs/CameraInfo`.

    Attributes:
        width, height: The image's size in pixels.
        fx, fy, cx, cy: The focal lengths and the principal point. Pixels' centres are at integers.
        distortion: OpenCV's k1, k2, p1, p2, k3, k4, k5 and k6. Those left out are zero.
    """

    width: Pixels
    height: Pixels
    fx: Positive
    fy: Positive
    cx: Number
    cy: Number
    distortion: Annotated[tuple[Number, ...], Field(max_length=8)] = ()


class CameraSettings(Section):
    """A colour and depth camera. Its defaults are assumed, to resemble a RealSense D435's.

    Attributes:
        link: What carries it: `tool0`, `base`, a link of the arm, or `world`.
        xyz_m, rpy_rad: The pose there of its optical frame: z forward, x right and y down.
        frame: That frame's name, if a description has it. Then it is on tf already.
        namespace: Of its topics. By default it is `camera/NAME`.
        points: Whether it publishes a point cloud too.
        plain: Whether to draw no shadows, and the robots by their collision shapes. That is quick.
        rate_hz, delay_s: Its frame rate, and the time from an exposure to its publication.
        stamp_offset_s: How much later than the exposure its stamps are.
        range_m: Where it measures depth.
        colour_noise: The standard deviation of a colour, in levels of 255.
        depth_noise_m: That of a depth of 1 m. It grows with the square of the depth.
        hole_share, dropout_share: The shares of pixels with no depth, and of frames that are lost.
    """

    link: Text = "tool0"
    xyz_m: tuple[Place, Place, Place] = (0.0, 0.0, 0.0)
    rpy_rad: tuple[Angle, Angle, Angle] = (0.0, 0.0, 0.0)
    frame: Text | None = None
    namespace: RosName | None = None
    intrinsics: Intrinsics = Intrinsics(width=640, height=480, fx=610, fy=610, cx=319.5, cy=239.5)
    points: bool = False
    plain: bool = False
    rate_hz: Annotated[Number, Field(ge=0.1, le=250)] = 30.0
    delay_s: Annotated[NonNegative, Field(le=1)] = 0.03
    stamp_offset_s: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    range_m: Annotated[Range, AfterValidator(_in_front)] = (0.1, 10.0)
    colour_noise: Annotated[NonNegative, Field(le=255)] = 2.0
    depth_noise_m: Annotated[NonNegative, Field(le=0.5)] = 0.002
    hole_share: Fraction = 0.0
    dropout_share: Fraction = 0.0

    @property
    def link_T_camera(self) -> Floats:
        return poses.from_rpy(self.xyz_m, self.rpy_rad)


Cameras = Annotated[dict[RosName, CameraSettings], Field(max_length=MAX_CAMERAS)]


def overlay_cameras(inherited: Mapping[str, Any], given: Any, source: object, folder: Path) -> Any:
    """Return the inherited cameras with the given keys changed. `false` removes a camera."""
    if not isinstance(given, Mapping):
        return inherited if given is None else given
    cameras = dict(inherited)
    for name, entries in given.items():
        if entries is False:
            cameras.pop(name, None)
            continue
        if not isinstance(entries := entries or {}, Mapping):
            raise InputError(f"{source}, cameras.{name}", "is not a mapping", "give its keys")
        own = cameras[name] = {**cameras.get(name, {}), **entries}
        if (file := own.pop("camera_info", None)) is not None:
            own["intrinsics"] = read_camera_info(folder / Path(str(file)).expanduser()).model_dump()
    return cameras


def read_camera_info(path: Path) -> Intrinsics:
    """Read the YAML that camera_calibration writes, and camera_info_manager loads."""
    document = read_mapping(path)

    def matrix(name: str) -> Any:
        return entry.get("data") if isinstance(entry := document.get(name), Mapping) else entry

    k, distortion = matrix("camera_matrix"), matrix("distortion_coefficients") or ()
    if not isinstance(k, list) or len(k) != 9:
        raise InputError(path, "has no camera_matrix of nine numbers", "give a camera_info YAML")
    if (model := document.get("distortion_model") or DISTORTION_MODELS[0]) not in DISTORTION_MODELS:
        remedy = f"calibrate it as {' or '.join(DISTORTION_MODELS)}"
        raise InputError(path, f"has the distortion model {str(model)[:40]}", remedy)
    size = {name: document.get(f"image_{name}") for name in ("width", "height")}
    lens = {"fx": k[0], "fy": k[4], "cx": k[2], "cy": k[5], "distortion": distortion}
    return validated(Intrinsics, size | lens, path)
