"""Telling a clock's offset from a response's lag, where the data can."""

from dataclasses import dataclass, replace

import numpy as np

from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.alignment.arrivals import arrival_shift
from dvidia_fidelity.alignment.shift import DRIFT_PRIOR, Shift, Unobservable, motion_shift
from dvidia_fidelity.report.schema import Clock, Lag

MAX_LAG_S = 0.5


@dataclass(frozen=True)
class Timing:
    """The clock offset and the lag between two sides."""

    clock: Shift  # what puts the simulated side on the real side's clock
    source: str | None  # `shared`, `arrivals` or `motion`; None if the clock is unobservable
    lag: Shift | Unobservable  # on that clock, how much later the real side responds
    reason_unobservable: str = ""

    def clock_summary(self) -> Clock:
        """Return the report's `clock`."""
        clock, known = self.clock, self.source is not None
        has_drift = known and clock.drift_sigma < 0.5 * DRIFT_PRIOR
        return {
            "observable": known,
            "source": self.source,
            "offset_s": clock.offset_s if known else None,
            "offset_sigma_s": clock.sigma_s if known else None,
            "drift_ppm": 1e6 * clock.drift if has_drift else None,
            "drift_sigma_ppm": 1e6 * clock.drift_sigma if has_drift else None,
        }

    def lag_summary(self) -> Lag | None:
        """Return the report's `lag`."""
        if isinstance(self.lag, Unobservable):
            return None
        sigma_s = float(np.hypot(self.lag.sigma_s, self.clock.sigma_s))
        return Lag(lag_s=self.lag.offset_s, sigma_s=sigma_s)

    def reasons(self) -> dict[str, str]:
        """Return the reason for each None in the two summaries, by its path."""
        reasons = {"lag": self.lag.reason} if isinstance(self.lag, Unobservable) else {}
        if self.source is None:
            return reasons | {"clock": self.reason_unobservable}
        if self.clock_summary()["drift_ppm"] is None:
            reasons["clock.*"] = "the recording is too short to show drift"
        return reasons

    def notices(self) -> list[Notice]:
        """Return warnings of what could not be learnt about the clocks."""
        if self.source == "motion":
            message = (
                "With no arrival times in common, a clock's offset cannot be told from a lag. "
                "Their sum was removed as the offset, so any lag of the simulated side is hidden."
            )
            return [Notice("offset_includes_lag", message)]
        if self.source is None:
            how = "from their first samples" if self.clock.offset_s else "as stamped"
            why = self.reason_unobservable
            message = f"The clocks cannot be compared, as {why}. The sides are paired {how}."
            return [Notice("clock_unobservable", message)]
        return []


def timing_of(real: Trace, sim: Trace, *, replayed: bool) -> Timing:
    """Estimate the clock offset and the lag.

    A `replayed` side runs on the stamps of the real side's commands.
    """
    measured, simulated, level = real[Signal.POSITION], sim[Signal.POSITION], command_level(real)
    same = Shift(float(measured.time_s[0]))
    replayed |= measured.clock == simulated.clock == "shared"
    if level and level in sim:  # It is a replay that was saved, if it has the very same commands.
        own, other = real[level], sim[level]
        replayed |= (
            len(own) == len(other)
            and np.allclose(own.time_s, other.time_s, 0, 1e-6)
            and np.allclose(own.values, other.values, 0, 1e-9)
        )

    clock: Shift | None = None
    if not replayed:
        clock = arrival_shift(measured, simulated)
    elif level and not np.isin(real[level].time_s, measured.time_s).mean() > 0.5:
        clock = arrival_shift(measured, real[level])
    if clock or replayed:
        on_clock = (clock or same).applied(sim.only(Signal.POSITION))[Signal.POSITION]
        lag = motion_shift(measured, on_clock, within_s=MAX_LAG_S)
        if clock is None and isinstance(lag, Unobservable):
            return Timing(same, None, lag, lag.reason)
        return Timing(clock or same, "arrivals" if clock else "shared", lag)

    both = motion_shift(measured, simulated)
    if isinstance(both, Shift):
        if not both.is_significant and abs(both.drift) <= 2 * both.drift_sigma:
            both = replace(both, offset_s=0.0, drift=0.0)  # The stamps fit as well as they are.
        return Timing(
            both, "motion", Unobservable("with no arrival times it is part of clock.offset_s")
        )
    if measured.time_s[0] > simulated.time_s[-1] or simulated.time_s[0] > measured.time_s[-1]:
        same = Shift(same.start_s, same.start_s - float(simulated.time_s[0]))
    return Timing(same, None, both, both.reason)
