"""A spin lock that lets threads return from the kernel to Python without sleeping.

A thread that finds the GIL taken sleeps, and waking it takes about as long as a policy's
step. So it first waits here, awake. This is only a hint: nothing but speed depends on it.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from dvidia_core.compiler import compiled

BATON = np.zeros(1, np.int64)  # 1 while a thread that left the kernel has not come back
_MAX_TRIES = 100_000  # a few tenths of a millisecond


def _typed_exchange(_: Any, array: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.atomic_rmw("xchg", data, arguments[1], "monotonic")

    return types.int64(array, types.int64), emit


_exchange = intrinsic(_typed_exchange)


@compiled
def drop_baton(baton: Any) -> None:
    _exchange(baton, 0)


@compiled
def take_baton(baton: Any) -> None:
    for _ in range(_MAX_TRIES):
        if not _exchange(baton, 1):
            return
