"""The ROS names of one shadow and its monitor, so that several can share a graph."""

import re
from dataclasses import dataclass

from dvidia_core.errors import InputError
from dvidia_hw.ros import graph


@dataclass(frozen=True)
class Instance:
    """Its `name` goes into every namespace, node and frame. With none, they are the usual ones."""

    name: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"([A-Za-z]\w{0,63})?", self.name, re.ASCII):
            remedy = "give --name a letter followed by letters, digits or underscores"
            raise InputError(self.name, "cannot be part of a ROS name", remedy)
        if self.namespace(graph.FIDELITY) == graph.RTDE:
            raise InputError(self.name, f"is taken by {graph.RTDE}", "give another --name")

    def namespace(self, usual: str) -> str:
        """Return `/twin/left` for `/twin`."""
        return f"{usual}/{self.name}" if self.name else usual

    def identifier(self, usual: str) -> str:
        """Return `dvidia_shadow_left` for `dvidia_shadow`."""
        return f"{usual}_{self.name}" if self.name else usual

    @property
    def twin_frame_prefix(self) -> str:
        """What stands before the names of the twin's tf frames."""
        return f"{self.identifier('twin')}_"
