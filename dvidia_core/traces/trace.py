"""The one type for recorded and live signals."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Flags, Floats, Indices
from dvidia_core.errors import InputError
from dvidia_core.traces.signals import STATUS as STATUS
from dvidia_core.traces.signals import Signal as Signal

# Stamps this close count as equal. A float resolves epoch time to about a quarter of this.
SAME_INSTANT_S = 1e-6


@dataclass(frozen=True, repr=False)
class Channel:
    """The samples of one signal, in time order. A stamp may repeat.

    Indexing with a slice, a mask or an array of rows gives another `Channel`.

    Attributes:
        time_s: The stamp of each sample.
        values: One row for each sample, in the signal's unit.
        clock: The name of the clock that made the stamps.
        arrival_s: When each sample reached the recorder, on the recorder's clock, if known.
    """

    time_s: Floats
    values: Floats
    clock: str = "unknown"
    arrival_s: Floats | None = None

    def __repr__(self) -> str:
        shape = " x ".join(map(str, np.shape(self.values)))
        duration_s = self.time_s[-1] - self.time_s[0] if len(self) else 0.0
        return f"Channel({shape}, {duration_s:.3f} s, clock={self.clock!r})"

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Flags | Indices) -> "Channel":
        arrival_s = None if self.arrival_s is None else self.arrival_s[rows]
        return Channel(self.time_s[rows], self.values[rows], self.clock, arrival_s)

    @property
    def period_s(self) -> float | None:
        """The median time between samples, or None if there are fewer than two."""
        steps_s = np.diff(self.time_s)
        steps_s = steps_s[steps_s > SAME_INSTANT_S]
        return float(np.median(steps_s)) if len(steps_s) else None

    def in_order(self) -> "Channel":
        """Return the samples sorted by stamp. Equal stamps keep their order."""
        return self[np.argsort(self.time_s, kind="stable")]

    @staticmethod
    def join(parts: Sequence["Channel"]) -> "Channel":
        """Return consecutive parts of one signal as a single channel."""
        if len(parts) == 1:
            return parts[0]
        arrivals = [part.arrival_s for part in parts if part.arrival_s is not None]
        return Channel(
            np.concatenate([part.time_s for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].clock,
            np.concatenate(arrivals) if len(arrivals) == len(parts) else None,
        )


@dataclass(frozen=True)
class Notice:
    """A warning: a stable code for programs, and a sentence for people."""

    code: str
    message: str


class Jump(NamedTuple):
    """A jump of a clock. Readers subtract it from the later stamps."""

    at_s: float  # on the corrected clock
    size_s: float
    arrival_s: float  # of the first sample after it


@dataclass(frozen=True, repr=False)
class Trace:
    """A whole recording, or one chunk of a live stream.

    `trace[signal]` is that signal's `Channel`, and `signal in trace` says whether it has one.

    Attributes:
        name: The file or topic that it came from, for messages.
        channels: The samples of each signal. Each channel has its own stamps.
        synthetic: Whether it is marked as made by a simulation.
        about: What the source declares about itself; see docs/recordings.md.
        warnings: What the reader found odd.
        flaws: Counts of the faults that the reader corrected, which the samples no longer show.
        jumps: The clock jumps that were removed from the stamps so far.
        joint_names: The columns of its per-joint channels, without any `tf_prefix`. If this is
            empty, the columns are taken to be in the order of whichever arm it is used with.
    """

    name: str
    channels: Mapping[Signal, Channel]
    synthetic: bool = False
    about: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    flaws: Mapping[str, int] = field(default_factory=dict)
    jumps: tuple[Jump, ...] = ()
    joint_names: tuple[str, ...] = ()

    def __repr__(self) -> str:
        start_s, end_s = replace(
            self, channels={s: c for s, c in self.channels.items() if c}
        ).span_s
        parts = [repr(self.name), f"{end_s - start_s:.3f} s", f"{self.joint_count} joints"]
        parts.append(f"{len(self.channels)} signals")
        if self.synthetic:
            parts.append("synthetic")
        return f"Trace({', '.join(parts)})"

    def __contains__(self, signal: Signal) -> bool:
        return signal in self.channels

    def __getitem__(self, signal: Signal) -> Channel:
        return self.channels[signal]

    @property
    def joint_count(self) -> int:
        """The number of joints, or 0 if it neither names any nor has a per-joint channel."""
        widths = (c.values.shape[1] for s, c in self.channels.items() if s.is_per_joint)
        return len(self.joint_names) or next(widths, 0)

    def columns(self, signal: Signal) -> tuple[str, ...]:
        """Return the names of a signal's columns. Unnamed joints are `joint_1`, `joint_2`..."""
        return signal.columns_for(
            self.joint_names or [f"joint_{j + 1}" for j in range(self.joint_count)]
        )

    def with_joint_order(self, joint_names: Sequence[str]) -> "Trace":
        """Return the trace with the columns of its per-joint channels in an arm's order.

        Joints are matched by name, and any others are left out. A trace that does not name its
        joints keeps its order, and gets the names.

        Args:
            joint_names: The arm's joints, such as `profile.arm.joint_names`.

        Raises:
            InputError: The trace lacks one of the joints, or has the wrong number of columns.
        """
        wanted = tuple(joint_names)
        own = self.joint_names or wanted
        remedy = "use the profile of the arm that was recorded"
        if missing := [name for name in wanted if name not in own]:
            cause = f"has no joint {missing[0]} (its joints are {', '.join(own)})"
            raise InputError(self.name, cause, remedy)
        per_joint = {s: channel for s, channel in self.channels.items() if s.is_per_joint}
        for signal, channel in per_joint.items():
            if (width := channel.values.shape[1]) != len(own):
                cause = f"has the {signal} of {width} joints, and not of {len(own)}"
                raise InputError(self.name, cause, remedy)
        if own == wanted:
            return self if self.joint_names else replace(self, joint_names=wanted)
        order = [own.index(name) for name in wanted]
        ordered = {s: replace(c, values=c.values.take(order, axis=1)) for s, c in per_joint.items()}
        return replace(self, channels={**self.channels, **ordered}, joint_names=wanted)

    @property
    def is_timed(self) -> bool:
        """Whether its stamps were measured, and are not just frame numbers divided by a rate."""
        return self.about.get("is_timed") is not False

    @property
    def follows_measured(self) -> bool:
        """Whether its targets were made from its measured motion, and are no real commands."""
        return self.about.get("follows_measured") is True

    @property
    def span_s(self) -> tuple[float, float]:
        """The first and the last stamp of any channel."""
        channels = self.channels.values()
        return (
            float(min((channel.time_s[0] for channel in channels), default=0.0)),
            float(max((channel.time_s[-1] for channel in channels), default=0.0)),
        )

    def only(self, *signals: Signal) -> "Trace":
        """Return the trace with only those of `signals` that it has."""
        return replace(self, channels={s: self[s] for s in signals if s in self})

    def without(self, *signals: Signal) -> "Trace":
        """Return the trace without `signals`."""
        return self.only(*(signal for signal in self.channels if signal not in signals))

    def where(self, start_s: float = -np.inf, end_s: float = np.inf) -> "Trace":
        """Return the samples with `start_s <= time < end_s`. Empty channels are left out."""
        cut, ends_s = {}, np.array([start_s, end_s])
        for signal, channel in self.channels.items():
            first, end = channel.time_s.searchsorted(ends_s).tolist()
            if first < end:
                cut[signal] = channel if end - first == len(channel) else channel[first:end]
        return replace(self, channels=cut)

    def since(self, start_s: float) -> "Trace":
        """Return the samples from `start_s` on, and each channel's last one before then."""
        channels = self.channels.items()
        first = {s: max(np.searchsorted(c.time_s, start_s) - 1, 0) for s, c in channels}
        return replace(self, channels={s: c[first[s] :] for s, c in channels})

    def tail(self, duration_s: float) -> "Trace":
        """Return the last `duration_s` of each channel, by its own stamps, as clocks may differ."""
        parts = (self.only(s).since(c.time_s[-1] - duration_s) for s, c in self.channels.items())
        return replace(self, channels={s: c for part in parts for s, c in part.channels.items()})

    @staticmethod
    def join(chunks: Sequence["Trace"]) -> "Trace":
        """Return consecutive chunks as one trace, which is synthetic if any of them is."""
        flaws: Counter[str] = Counter()
        parts: dict[Signal, list[Channel]] = defaultdict(list)
        for chunk in chunks:
            if chunk.flaws:
                flaws.update(chunk.flaws)
            for signal, channel in chunk.channels.items():
                parts[signal].append(channel)
        return Trace(
            chunks[-1].name,
            {signal: Channel.join(own) for signal, own in parts.items()},
            any(chunk.synthetic for chunk in chunks),
            {key: value for chunk in chunks for key, value in chunk.about.items()},
            tuple(dict.fromkeys(notice for chunk in chunks for notice in chunk.warnings)),
            flaws,
            max((chunk.jumps for chunk in chunks), key=len),
            next((chunk.joint_names for chunk in chunks if chunk.joint_names), ()),
        )


Sides = tuple[Trace, Trace]  # the real one, and the simulated one


def joined(chunks: Sequence[Sides]) -> Sides:
    """Join consecutive chunks into one trace for each side."""
    real, sim = zip(*chunks, strict=True)
    return Trace.join(real), Trace.join(sim)
