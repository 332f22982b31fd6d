"""A bag's image topics, kept small enough for a whole recording to fit into memory."""

from bisect import bisect_right
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dvidia_core.errors import DamagedDataError, InputError
from dvidia_core.io.bag_storage import opened_bag
from dvidia_fidelity.dashboard.moments import Playback
from dvidia_fidelity.monitor.diagnostics import STALE_S
from dvidia_hw.recordings.bag_images import decoded, image_topics, require_images
from dvidia_hw.ros import images, wire

MIN_INTERVAL_S, MAX_SIDE_PX = 0.19, 400  # Five a second, with room for jitter.


class _Thumbnail(NamedTuple):
    stamp_s: float
    arrival_s: float
    jpeg: bytes


class RecordedCamera:
    """The images of one topic.

    Attributes:
        flaw: Why the first image that was left out could not be read.
    """

    def __init__(self, topic: str) -> None:
        self.topic, self.flaw = topic, ""
        self._thumbnails: list[_Thumbnail] = []
        self._time_s: list[float] = []
        self._caption = topic

    def add(self, message: Any, arrival_s: float) -> None:
        """Keep an image, unless it follows the last one too closely on both clocks."""
        stamp_s = wire.seconds(message.header.stamp)
        for last in self._thumbnails[-1:]:
            if max(abs(stamp_s - last.stamp_s), arrival_s - last.arrival_s) < MIN_INTERVAL_S:
                return
        image = Image.fromarray(images.colour_of(message, self.topic))
        image.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
        image.save(packed := BytesIO(), "jpeg")
        self._thumbnails.append(_Thumbnail(stamp_s, arrival_s, packed.getvalue()))

    def synchronise(self, playback: Playback) -> None:
        """Put the images on a playback's clock: by their stamps, if those are on the robot's."""
        time_s = [each.stamp_s - playback.start_s for each in self._thumbnails]
        is_on_its_clock = any(0 <= at_s <= playback.moments[-1].time_s for at_s in time_s)
        if not is_on_its_clock and playback.start_arrival_s is not None:
            time_s = [each.arrival_s - playback.start_arrival_s for each in self._thumbnails]
            self._caption = f"{self.topic}, by arrival times, since its stamps are not the robot's."
        self._thumbnails = [self._thumbnails[i] for i in np.argsort(time_s)]
        self._time_s = sorted(time_s)

    def picture_at(self, time_s: float) -> tuple[NDArray[np.uint8] | None, str]:
        """Return the newest picture and its caption, or None and the reason that there is none."""
        if not self._time_s:
            return None, self.flaw
        if not (count := bisect_right(self._time_s, time_s)):
            return None, f"{self.topic} begins {self._time_s[0] - time_s:.1f} s later."
        if (age_s := time_s - self._time_s[count - 1]) > STALE_S:
            return None, f"{self.topic} has had no picture for {age_s:.1f} s. {self.flaw}".strip()
        return np.asarray(Image.open(BytesIO(self._thumbnails[count - 1].jpeg))), self._caption


def read_cameras(path: Path, topics: Sequence[str] = ()) -> list[RecordedCamera]:
    """Read these image topics of a bag, or else all. An image that cannot be read is left out."""
    with opened_bag(path) as bag:
        for topic in topics:
            require_images(path, bag, topic)
        cameras = {topic: RecordedCamera(topic) for topic in topics or image_topics(bag)}
        for arrival_ns, topic, raw in bag.messages(cameras) if cameras else ():
            camera = cameras[topic]
            try:
                camera.add(decoded(bag, topic, raw), arrival_ns / wire.NANOSECONDS)
            except DamagedDataError:
                camera.flaw = camera.flaw or f"{topic} has a damaged message."
            except InputError as error:
                camera.flaw = camera.flaw or f"{error}."
    return sorted(cameras.values(), key=lambda camera: bool(camera.flaw))
