"""A bag of a robot's messages, and the sidecar that says how it was made."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from dvidia_core.arm import Arm
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.live_bag import LiveBag
from dvidia_core.traces.health import Health
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import PROVENANCE_SCHEMA
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ur.joints import JOINTS

SCHEMA = "dvidia.sidecar/v1"
SAVE_S = 0.5
_READ = (graph.JOINT_STATES, graph.PROVENANCE)  # And the first I/O states, for the box's mark.
_PRIVATE = ("_ip", "socket", "filename", "COM_port")  # Addresses and paths are not stored.


def new_source_group() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"


def check_name(name: str, of: str) -> str:
    """Return `name` if the paired-fidelity format allows it, or raise `InputError`."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,199}", name):
        raise InputError(
            name[:80], f"is not a valid name for {of}", "use letters, digits and _.:/@+-"
        )
    return name


def sidecar_of(bag: Path) -> Path:
    return bag.with_suffix(".sidecar.json")


class Recorder:
    """Writes serialised messages to a bag, and keeps its sidecar up to date."""

    def __init__(
        self,
        path: Path,
        robot: str,
        about: dict[str, str],
        define: Callable[[str], str],
        arm: Arm | None = None,
        tf_prefix: str | None = None,
    ) -> None:
        """`about` has the source group and any experiment, and `define` gives a type's definition.

        Every arm is recorded. `arm` and `tf_prefix` choose the one that the sidecar describes.
        """
        self._path, self._robot, self._define, self._bag = path, robot, define, LiveBag(path)
        self._decoder = Decoder(robot, tf_prefix=tf_prefix, arm=arm)
        self._health, self._chunk = Health(), Trace(robot, {})
        self._declared: dict[str, Any] = {}
        self._counts: Counter[str] = Counter()
        self._read: set[str] = set()
        self._about, self._tf_prefix, self._newest_ns = about, tf_prefix, 0
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._clock: dict[str, Any] = {"first": None, "last": None}
        self._hardware: dict[str, dict[str, str]] | None = None
        self.lost: Mapping[str, int] = {}  # for each topic whose messages are numbered
        self.parameters: Mapping[str, Any] = {}

    @property
    def samples(self) -> int:
        return self._counts[graph.JOINT_STATES.under(self._robot)]

    def note_polling(self) -> None:
        """Mark the bag's times as those at which messages were taken, not received."""
        self._decoder.is_polled = True

    def add(self, name: str, topic: Topic, messages: list[tuple[bytes, int]]) -> None:
        self._counts[name] += len(messages)
        for raw, arrival_ns in messages:
            self._write(name, topic, arrival_ns, raw)
            is_first_io = topic == graph.IO_STATES and name not in self._read
            if (is_first_io or topic in _READ) and name in (
                topic.under(self._robot),
                topic.of_arm(self._tf_prefix).under(self._robot),
            ):
                self._read.add(name)
                with suppress(InputError):  # What we cannot read is still recorded.
                    message = wire.deserialize(raw, topic.type)
                    self._decoder.add(topic, message, arrival_ns / wire.NANOSECONDS)
            elif topic == graph.DESCRIPTION:
                self._hardware = _hardware_of(wire.deserialize(raw, topic.type).data)

    def save(self, *, last: bool = False) -> None:
        """Flush the bag and rewrite the sidecar."""
        with suppress(InputError):
            self._chunk = self._decoder.take(last=last)
            self._health.update(self._chunk, last=last)
            self._note_clock()
        # The bag says this too, since it may be passed on alone.
        declared = {**self._chunk.about, **self._about}
        declared |= {"lost": self._total_lost(), "synthetic": self._chunk.synthetic}
        if self._chunk.joint_names not in ((), JOINTS):
            declared["joint_names"] = self._chunk.joint_names
        if self._decoder.is_polled:
            declared["polled"] = True
        if self._newest_ns and declared != self._declared:
            self._declared, text = declared, json.dumps({**declared, "schema": PROVENANCE_SCHEMA})
            name = graph.PROVENANCE.under(self._robot)
            self._write(name, graph.PROVENANCE, self._newest_ns + 1, wire.text(text))
        (self._bag.close if last else self._bag.flush)()
        with replacing(sidecar_of(self._path)) as scratch:
            scratch.write_text(json.dumps(self.sidecar(complete=last), indent=2) + "\n", "utf-8")

    def sidecar(self, *, complete: bool) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "bag": self._path.name,
            "complete": complete,
            "started": self._started,
            "robot": self._robot,
            **self._about,
            "synthetic": self._chunk.synthetic,
            "clock": self._clock | {"jumps_s": [jump.size_s for jump in self._decoder.jumps]},
            "stream": self._health.counts() | {"lost": self._total_lost()},
            "topics": {
                n: {"messages": c, "lost": self.lost.get(n)}
                for n, c in sorted(self._counts.items())
            },
            "controller": {"hardware": self._hardware, "parameters": self.parameters},
        }

    def _total_lost(self) -> int | None:
        return sum(self.lost.values()) if self.lost else None

    def _write(self, name: str, topic: Topic, arrival_ns: int, raw: bytes) -> None:
        if name not in self._bag:
            latched = topic in graph.LATCHED
            self._bag.add_topic(name, topic.type, self._define(topic.type), latched=latched)
        self._bag.add(name, arrival_ns, raw)
        self._newest_ns = max(self._newest_ns, arrival_ns)

    def _note_clock(self) -> None:
        """Note the stamp and arrival of the quickest message, for clock offset and drift."""
        states = self._chunk.channels.get(Signal.POSITION)
        if states and states.arrival_s is not None:
            row = (states.time_s - states.arrival_s).argmax()
            pair = {"stamp_s": float(states.time_s[row]), "arrival_s": float(states.arrival_s[row])}
            self._clock = {"first": self._clock["first"] or pair, "last": pair}


def _hardware_of(urdf: str) -> dict[str, dict[str, str]] | None:
    """Return each hardware component's plugin and parameters, such as servoj's gain."""
    try:
        components = ElementTree.fromstring(urdf).findall("ros2_control")
    except ElementTree.ParseError:
        return None
    return {
        component.get("name", ""): {
            key: (entry.text or "").strip()
            for entry in component.iterfind("hardware/*")
            if not (key := entry.get("name", entry.tag)).endswith(_PRIVATE)
        }
        for component in components
    }
