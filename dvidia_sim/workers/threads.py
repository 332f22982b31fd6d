"""Threads, which run side by side while they are in the kernel."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# With Python's default interval, a thread that builds its twin stalls the others' steps.
SWITCH_INTERVAL_S = 5e-5


class _Threads(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.capacity = count

    def share(self, *values: object) -> None:
        """Threads share everything already."""


@contextmanager
def threads(count: int) -> Iterator[_Threads]:
    """Yield a pool. What has not begun by the end of the block is dropped."""
    usual_s, pool = sys.getswitchinterval(), _Threads(count)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    try:
        with threadpool_limits(1):  # Each thread has a core, so BLAS must not ask for more.
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual_s)
