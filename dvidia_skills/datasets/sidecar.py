"""meta/dvidia.json: what a dataset is of, and where each of its episodes came from."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dvidia_core.config import Section
from dvidia_core.embodiment import Embodiment
from dvidia_core.errors import InputError
from dvidia_core.io.json_file import read_json
from dvidia_core.io.yaml_file import validated
from dvidia_sim.tasks.actions import Control
from dvidia_sim.tasks.task_cell import Group

SCHEMA, FILE = "dvidia.dataset/v1", "meta/dvidia.json"
Count = Annotated[int, Field(strict=True, ge=1)]


class DatasetCamera(Section):
    """A camera's calibration, as far as it is known. The pose is that of its optical frame."""

    width: Count
    height: Count
    intrinsics: dict[str, Any] | None = None
    link: str | None = None
    link_T_camera: tuple[float, ...] | None = None


class Interface(Section):
    """What all episodes of a dataset share."""

    task: str
    goal: str
    task_sha256: str | None = None
    embodiment: Embodiment
    control: Control
    frame: str
    observations: dict[str, Count]  # how many numbers each has
    actions: dict[str, str]
    states: tuple[str, ...]  # the names in `observation.state`
    sent: tuple[str, ...]  # those in `dvidia.sent`
    cameras: dict[str, DatasetCamera]


class EpisodeOrigin(Section):
    """Where one episode came from, and how it ended."""

    source: str  # the policy, the device or the recording
    source_group: str
    group: Group
    synthetic: bool
    ending: str
    profile_sha256: str
    recording_sha256: str | None = None  # of its positions
    seed: int | None = None
    drawn: dict[str, float] = Field(default_factory=dict)

    @property
    def has_failed(self) -> bool:
        return self.ending not in ("done", "recorded")


class Sidecar(Section):
    interface: Interface
    episodes: tuple[EpisodeOrigin, ...] = ()

    def check_groups(self, where: object) -> None:
        """Raise InputError if episodes of one source are in two groups."""
        groups: dict[str, Group] = {}
        for each in self.episodes:
            if (first := groups.setdefault(each.source_group, each.group)) != each.group:
                cause = f"has the source group {each.source_group} in both {first} and {each.group}"
                raise InputError(where, cause, "keep each source in one group")


def read_sidecar(folder: Path) -> Sidecar:
    if not (folder / FILE).is_file():
        remedy = "give a folder that `dvidia collect` or `dvidia export lerobot` wrote"
        raise InputError(folder, f"has no {FILE}", remedy)
    document = read_json(folder / FILE, SCHEMA)
    del document["schema"]
    return validated(Sidecar, document, folder / FILE)
