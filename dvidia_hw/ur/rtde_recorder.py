"""Recording a controller over RTDE, with no ROS."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.traces.health import Health
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.recordings.recorder import SAVE_S, Recorder, sidecar_of
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode, encode_provenance
from dvidia_hw.ur.rtde_client import RtdeReader
from dvidia_hw.ur.rtde_csv import csv_lines
from dvidia_hw.ur.rtde_relay import Relay

_TICK_S = 0.02  # With longer work, the reader's thread would note late arrival times.


def record_rtde(
    reader: RtdeReader, path: Path, source_group: str, goes_on: Callable[[], bool]
) -> dict[str, int | None]:
    """Record until `goes_on` returns False, and return the counts of the stream's flaws."""
    health, hung_up = Health(), False

    def chunks() -> Iterator[Trace]:
        nonlocal hung_up
        while goes_on() and not hung_up:
            time.sleep(_TICK_S)
            hung_up = not reader.is_connected
            if (chunk := reader.take()).channels:
                health.update(chunk)
                yield chunk

    with closing(reader):
        try:
            if path.suffix == ".csv":
                _write_table(chunks(), path)
            else:
                _write_bag(chunks(), path, source_group)
        except OSError as error:
            cause = f"cannot be written further ({error.strerror})"
            raise InputError(path, cause, "what it holds so far can be read") from None
    health.update(Trace("", {}), last=True)
    if hung_up:
        raise InputError(reader.host, "stopped answering", f"{path} has what came before")
    return health.counts()


def _write_table(chunks: Iterable[Trace], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        for count, chunk in enumerate(chunks):
            file.writelines(islice(csv_lines(chunk), bool(count), None))
            file.flush()


def _write_bag(chunks: Iterable[Trace], path: Path, source_group: str) -> None:
    recorder, saved_s = Recorder(path, "/", {"source_group": source_group}, wire.definition), 0.0
    thinner = Relay()

    def add(topic: graph.Topic, raw: bytes, arrival_s: float) -> None:
        recorder.add(topic.under("/"), topic, [(raw, wire.nanoseconds(arrival_s))])

    for chunk in chunks:
        states = chunk[Signal.POSITION]
        assert states.arrival_s is not None
        if not recorder.samples:
            identity = Trace("RTDE", {}, chunk.synthetic, {"effort_unit": "A"})
            add(graph.PROVENANCE, encode_provenance(identity), states.arrival_s[0])
        for stamp_s, topic, raw in encode(thinner.merged(chunk, Trace("", {}))):
            add(topic, raw, states.arrival_s[np.argmin(abs(states.time_s - stamp_s))])
        if time.monotonic() > saved_s + SAVE_S:
            saved_s = time.monotonic()
            recorder.save()
    recorder.save(last=True)
    if not recorder.samples:
        path.unlink()
        sidecar_of(path).unlink()
