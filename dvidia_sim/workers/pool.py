"""What threads and a cluster have in common, and the choice between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from importlib.util import find_spec
from itertools import islice
from typing import Any, Protocol

from dvidia_core.errors import InputError
from dvidia_core.machine import cores
from dvidia_sim.workers.threads import threads

POLL_S = 0.2


class Pool(Protocol):
    """Runs functions of a module's top level."""

    @property
    def capacity(self) -> int:
        """How many it can run at once."""

    def share(self, *values: object) -> None:
        """Name large or often repeated arguments. They are sent once, with their files."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]: ...


def pool_of(workers: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    """Return a Dask scheduler's workers, or else so many threads, by default one for each core."""
    if not scheduler:
        return threads(workers or cores())
    if find_spec("distributed") is None:
        raise InputError("--scheduler", "needs Dask", "install dvidia with its [dask] extra")
    from dvidia_sim.workers.cluster import cluster

    return cluster(scheduler)


def in_order(
    pool: Pool,
    function: Callable[..., Any],
    calls: Iterable[tuple[Any, ...]],
    is_ending: Callable[[], bool],
) -> Iterator[Any]:
    """Yield each call's result, until `is_ending`. It runs only far enough ahead to stay busy."""
    running, waiting = deque[Future[Any]](), iter(calls)
    while not is_ending():
        for arguments in islice(waiting, 2 * pool.capacity + 1 - len(running)):
            running.append(pool.submit(function, *arguments))
        if not running:
            return
        if wait([running[0]], POLL_S).done:  # A cluster with no worker never answers.
            yield running.popleft().result()
