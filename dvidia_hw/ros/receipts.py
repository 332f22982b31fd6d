"""What the middleware says of each message: its number, and when it came."""

import time
from collections.abc import Iterable

# These give the time at which a message is taken as its arrival, and do not number messages.
POLLED_MIDDLEWARES = ("rmw_cyclonedds_cpp",)
_STEP_NS = 1_000_000
_LONGEST_WAIT_NS = 10**10  # in a subscription's queue


class Sequence:
    """Counts the messages that one topic's publishers numbered and we never got.

    Jazzy does not say whose a message is. It is taken to follow the nearest number below it.
    """

    def __init__(self) -> None:
        self.publishers = 1
        self._newest: list[int] = []

    def missed(self, numbers: Iterable[int | None]) -> int:
        count, newest = 0, self._newest
        for number in filter(None, numbers):
            if newest and newest[-1] == number - 1:
                newest[-1] = number
                continue
            before = max((n for n in newest if n < number), default=None)
            if before is None or (before + 1 < number and len(newest) < self.publishers):
                newest.append(number)
                del newest[: -max(self.publishers, 1) - 1]
            else:
                count += number - before - 1
                newest.remove(before)
                newest.append(number)
        return count


class SteadyArrivals:
    """Removes the steps from arrival times, which come when the system's clock is set."""

    def __init__(self) -> None:
        self._epoch_ns, self._steps_ns = _epoch_ns(), (0, 0)
        self._stepped_ns = 0

    def of(self, received_ns: list[int]) -> list[int]:
        if abs((step_ns := _epoch_ns() - self._epoch_ns) - self._steps_ns[1]) > _STEP_NS:
            self._steps_ns, self._stepped_ns = (self._steps_ns[1], step_ns), time.monotonic_ns()
        if time.monotonic_ns() > self._stepped_ns + _LONGEST_WAIT_NS:
            return [ns - self._steps_ns[1] for ns in received_ns]
        now_ns = self._epoch_ns + time.monotonic_ns()  # Some may have come before the step.
        return [
            min((ns - step for step in self._steps_ns), key=lambda t: abs(t - now_ns))
            for ns in received_ns
        ]


def _epoch_ns() -> int:
    """Return the system's time minus the monotonic time. A second try allows for pre-emption."""
    return max(time.time_ns() - time.monotonic_ns() for _ in range(2))
