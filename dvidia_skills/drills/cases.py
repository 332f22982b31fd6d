"""The YAML files that define drills."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from dvidia_core.config import Number, Positive, Section, Text
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import read_versioned, validated, write_mapping
from dvidia_core.traces.trace import Trace
from dvidia_hw.recordings.formats import write_recording
from dvidia_sim.tasks.attempts import InjectedFault
from dvidia_sim.tasks.supervisor import RunEnding

SCHEMA = "dvidia.drill/v1"
_BUNDLED, _GENERAL = Path(__file__).parent / "bundled", Path(__file__).parent / "general"
Offset = Annotated[Number, Field(ge=-0.2, le=0.2)]


class Causes(Section):
    """The ways in which a drill's cell differs from the nominal one."""

    fixture_x_m: Offset = 0.0
    fixture_y_m: Offset = 0.0
    friction_lot: Annotated[Positive, Field(le=10)] = 1.0
    delay_steps: Annotated[int, Field(strict=True, ge=0, le=9)] = 0


class Drill(Section):
    """A provoked failure, and the guard activations and the ending that it must produce."""

    about: Text
    expect: Annotated[tuple[str, ...], Field(min_length=1)]  # each guard's first activation
    ends: RunEnding | None = None
    max_force_n: Positive | None = None
    causes: Causes = Causes()
    mishap: InjectedFault | None = None
    recording: str | None = None  # beside the file; it takes the place of the simulation

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        simulated = {"ends", "max_force_n", "causes", "mishap"} & self.model_fields_set
        if self.recording and simulated:
            raise ValueError(f"a recording cannot be given {min(simulated)}")
        if not (self.recording or self.ends):
            raise ValueError("needs `ends`, or a `recording`")
        return self


class DrillFile(NamedTuple):
    """A drill, with its name and the file that it came from."""

    name: str
    path: Path
    drill: Drill

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.drill.model_dump_json().encode()).hexdigest()


def load_drills(names: Sequence[str], folder: Path = Path()) -> list[DrillFile]:
    """Load drills by bundled name, file or folder. `bundled` is the press fit's seven."""
    bundled = {path.stem: path for path in (*_yaml_in(_BUNDLED), *_yaml_in(_GENERAL))}
    paths: dict[str, Path] = {}
    for name in names:
        given = _BUNDLED if name == "bundled" else bundled.get(name, folder / name)
        found = _yaml_in(given) if given.is_dir() else [given]
        if not (found and given.exists()):
            cause = "holds no drills" if given.is_dir() else "is not a drill, a file or a folder"
            raise InputError(name, cause, suggest(name, ["bundled", *bundled]))
        for path in found:
            if paths.setdefault(_checked_name(path), path).resolve() != path.resolve():
                raise InputError(path, f"has the same name as {paths[path.stem]}", "rename one")
    return [
        DrillFile(n, p, validated(Drill, read_versioned(p, SCHEMA), p)) for n, p in paths.items()
    ]


def save_recorded_drill(recording: Trace, expect: Sequence[str], about: str, path: Path) -> None:
    """Keep a recorded failure as a drill, with its own copy of the data."""
    bag = path.with_suffix(".mcap")
    _checked_name(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(path, "is not a valid name for a drill", "end it in .yaml")
    if taken := [each for each in (path, bag) if each.exists()]:
        raise InputError(taken[0], "exists already", "give the drill another name")
    write_recording(recording, bag)
    entries = {"schema": SCHEMA, "about": about, "recording": bag.name, "expect": [*expect]}
    write_mapping(entries, path)


def _yaml_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in (".yaml", ".yml"))


def _checked_name(path: Path) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,79}", path.stem):
        raise InputError(
            path, "has a name that cannot be used", "use up to 80 letters, digits, spaces and _.-"
        )
    return path.stem
