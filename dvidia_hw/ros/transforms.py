"""One frame's pose in another, from tf's messages."""

from collections import defaultdict
from typing import Any

import numpy as np

from dvidia_core import poses
from dvidia_core.errors import InputError, suggest
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Channel, Signal
from dvidia_hw.ros.wire import seconds

_KEPT = 16  # of each transform, to interpolate from


class TfChain:
    """The pose of `child` in `parent`, at each stamp of the last moving transform between them."""

    def __init__(self, parent: str, child: str) -> None:
        self.ends = parent.lstrip("/"), child.lstrip("/")
        self._parents: dict[str, str] = {}
        self._static: set[str] = set()
        self._rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        self._given_s = -np.inf

    def absence(self, source: object) -> InputError:
        """Return an error that says why there were no poses."""
        frames = sorted({*self._parents, *self._parents.values()})
        if not frames:
            return InputError(source, "has no transforms", "record /tf and /tf_static")
        for frame in self.ends:
            if frame not in frames:
                return InputError(source, f"has no frame {frame}", suggest(frame, frames))
        cause = "has no moving transform from {} to {}".format(*self.ends)
        return InputError(source, cause, "check that /tf and /tf_static join them")

    def add(self, message: Any, arrival_s: float, *, static: bool) -> None:
        for stamped in message.transforms:
            frame = stamped.child_frame_id.lstrip("/")
            p, q = stamped.transform.translation, stamped.transform.rotation
            row = (seconds(stamped.header.stamp), arrival_s, p.x, p.y, p.z, q.x, q.y, q.z, q.w)
            if not np.isfinite(sum(row)) or not any(row[5:]):
                continue  # As tf2 does.
            self._parents[frame] = stamped.header.frame_id.lstrip("/")
            if static:
                self._static.add(frame)
                self._rows[frame].clear()
            self._rows[frame].append(row)

    def take(self) -> Channel | None:
        """Return the new poses for which every transform of the chain has arrived."""
        path = self._path()
        links = {frame: self._channel(frame) for frame, _ in path}
        moving = [links[frame] for frame, _ in path if frame not in self._static]
        if moving:
            lead = moving[-1][moving[-1].time_s > self._given_s]
            lead = lead[np.all([covers(link, lead.time_s) for link in moving], axis=0)]
            self._given_s = lead.time_s[-1] if len(lead) else self._given_s
        for frame, rows in self._rows.items():
            waiting = np.sum(links[frame].time_s > self._given_s) if frame in links else 0
            del rows[: -_KEPT - min(waiting, 1000)]
        if not moving or not len(lead):
            return None
        parent_T_frame = np.tile([0.0, 0, 0, 0, 0, 0, 1], (len(lead), 1))
        for frame, upwards in path:
            step = resample(links[frame], lead.time_s, Signal.TCP_POSE)
            parent_T_frame = poses.compose(parent_T_frame, poses.invert(step) if upwards else step)
        return Channel(lead.time_s, parent_T_frame, "publisher", lead.arrival_s)

    def _channel(self, frame: str) -> Channel:
        rows = np.array(sorted(self._rows[frame]))
        return Channel(rows[:, 0], rows[:, 2:], "publisher", rows[:, 1])

    def _path(self) -> list[tuple[str, bool]]:
        """Return each transform's child frame, and whether the path goes towards the root there."""
        up, down = map(self._to_the_root, self.ends)
        if up[-1] != down[-1]:
            return []
        return [(f, True) for f in up if f not in down] + [
            (f, False) for f in down[::-1] if f not in up
        ]

    def _to_the_root(self, frame: str) -> list[str]:
        line = [frame]
        while (frame := self._parents.get(frame, frame)) not in line:
            line.append(frame)
        return line


def chain_named(frames: str) -> TfChain:
    """Return the chain for a text like `base:tool0`."""
    parent, _, child = map(str.strip, frames.partition(":"))
    if not (parent and child):
        raise InputError(frames, "does not name two frames", "write it like base:tool0_controller")
    return TfChain(parent, child)
