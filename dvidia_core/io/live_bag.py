"""An MCAP bag that is valid after every flush, so that a crash loses only the newest messages."""

from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from dvidia_core.errors import InputError

_CHUNK = 1 << 24  # more than comes between two flushes
_NEVER = "{sec: 9223372036, nsec: 854775807}"
_QOS = (
    "- {{history: keep_last, depth: 10, reliability: reliable, durability: {}, deadline: {never}, "
    "lifespan: {never}, liveliness: automatic, liveliness_lease_duration: {never}, "
    "avoid_ros_namespace_conventions: false}}"
)


class LiveBag:
    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb")
        except OSError as error:
            raise InputError(
                path, f"cannot be made ({error.strerror})", "name a new file"
            ) from None
        self._writer = Writer(self._file, chunk_size=_CHUNK)
        self._writer.start(profile="ros2", library="dvidia")
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._channels

    def add_topic(self, name: str, type_name: str, definition: str, *, latched: bool) -> None:
        if type_name not in self._schemas:
            schema = self._writer.register_schema(type_name, "ros2msg", definition.encode())
            self._schemas[type_name] = schema
        qos = _QOS.format("transient_local" if latched else "volatile", never=_NEVER)
        self._channels[name] = self._writer.register_channel(
            name, "cdr", self._schemas[type_name], {"offered_qos_profiles": qos}
        )

    def add(self, name: str, arrival_ns: int, raw: bytes) -> None:
        self._writer.add_message(self._channels[name], arrival_ns, raw, arrival_ns)

    def flush(self) -> None:
        """End the file validly, without an index. Later messages overwrite that ending."""
        self._writer.flush()  # type: ignore[no-untyped-call]
        ending = RecordBuilder()
        DataEnd(0).write(ending)
        Footer(0, 0, 0).write(ending)
        written = self._file.write(ending.end() + MCAP0_MAGIC)  # type: ignore[no-untyped-call]
        self._file.seek(-written, 1)

    def close(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
