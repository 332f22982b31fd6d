"""The image topics of a bag."""

from pathlib import Path
from typing import Any

from dvidia_core.errors import InputError, suggest
from dvidia_core.io.bag_storage import Bag
from dvidia_hw.ros.batches import decode
from dvidia_hw.ros.images import COMPRESSED, IMAGE


def image_topics(bag: Bag) -> list[str]:
    """Return the names of the bag's Image and CompressedImage topics."""
    return sorted(name for name, kind in bag.types.items() if kind in (IMAGE, COMPRESSED))


def require_images(path: Path, bag: Bag, topic: str) -> None:
    """Raise `InputError` unless the bag at `path` has images on `topic`."""
    if topic not in (known := image_topics(bag)):
        below = [name for name in known if name.startswith(f"{topic}/")]  # such as `compressed`
        remedy = suggest(topic, below or known) if known else "record one"
        raise InputError(path, f"has no images on {topic}", remedy)


def decoded(bag: Bag, topic: str, raw: bytes) -> Any:
    """Return one message of a bag, or raise `DamagedDataError`."""
    if bag.read_ros1:
        return bag.read_ros1(raw, bag.types[topic])
    return decode(raw, bag.types[topic])
