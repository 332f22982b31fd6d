"""The workers of a Dask scheduler. They need dvidia, and no folder in common with the client."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client, KilledWorker

from dvidia_core.errors import InputError
from dvidia_sim.workers.parcel import Parcel

CONNECT_TIMEOUT_S = 10
_OPENING = threading.Lock()


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self.capacity = max(sum(client.nthreads().values()), 1)
        self._shared: dict[int, tuple[object, Any]] = {}  # by identity, with each one's future

    def share(self, *values: object) -> None:
        for value in values:
            if id(value) not in self._shared:
                # As a task, it is made again if its worker dies. Scattered data would be lost.
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    sent = self._client.submit(_as_it_is, Parcel.of(value), pure=False)
                self._shared[id(value)] = value, sent

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        sent = [self._shared.get(id(each), (each, each))[1] for each in arguments]
        future: Future[Any] = self._executor.submit(_call, function, *sent)
        return future


def _as_it_is(parcel: Parcel) -> Parcel:
    return parcel


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    with _OPENING:
        opened: list[tuple[Any, ...]] = [
            _opened(each) if isinstance(each, Parcel) else (each,) for each in arguments
        ]
    try:
        return function(*(each[0] for each in opened))
    except InputError as error:
        # Name the user's files, and not this worker's copies of them.
        where, cause, remedy = map(str, error.args)
        for folder in (each[1].name for each in opened if len(each) > 1):
            where, cause = where.replace(folder, ""), cause.replace(folder, "")
        raise InputError(where, cause, remedy) from None


@lru_cache(maxsize=64)
def _opened(parcel: Parcel) -> tuple[Any, TemporaryDirectory[str]]:
    """Return the value, and the folder of its files, which lasts as long as this pair."""
    folder = TemporaryDirectory(prefix="dvidia-")
    return parcel.opened(Path(folder.name)), folder


@contextmanager
def cluster(address: str) -> Iterator[_Cluster]:
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = f"does not answer as a Dask scheduler ({str(error)[:80]})"
        raise InputError(address, cause, "give it like tcp://127.0.0.1:8786") from None
    with client:
        if not client.nthreads():
            logging.getLogger("dvidia").warning("dvidia: Waiting for a worker to join %s.", address)
        try:
            yield _Cluster(client)
        except KilledWorker:
            cause = "lost one worker after another on the same task"
            raise InputError(address, cause, "see their logs, and their memory limit") from None
        except CancelledError:
            raise InputError(address, "stopped answering", "start it, and run this again") from None
