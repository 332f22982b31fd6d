"""What the two calibrations' tables have in common."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.io.table import Table, read_table
from dvidia_fidelity.identification.lineage import with_sources
from dvidia_sim.profile.fit import Source
from dvidia_sim.profile.schema import Profile

SYNTHETIC = "synthetic"


Warn = Callable[[str], None]


def read_known(path: Path, key: str, known: re.Pattern[str], warn: Warn) -> Table:
    """Read the `known` columns, and warn of any others.

    Most columns are optional, so a misspelt one would otherwise go unnoticed.
    """

    def choose(names: list[str]) -> list[str]:
        if others := [
            name[:40] for name in names if name not in ("", key) and not known.fullmatch(name)
        ]:
            warn(f"These columns of {path} were not read: {', '.join(others[:10])}.")
        return [*filter(known.fullmatch, names)]

    return read_table(path, key, choose)


def metres(table: Table, name: str) -> Floats | None:
    """Return the column `name_m` or `name_mm`, in metres."""
    for unit, factor in (("m", 1.0), ("mm", 1e-3)):
        if f"{name}_{unit}" in table.columns:
            return factor * table.columns[f"{name}_{unit}"]
    return None


def with_table(profile: Profile, path: Path, table: Table) -> Profile:
    """Add the table to the sources of the profile's fit."""
    synthetic = bool(np.any(table.columns.get(SYNTHETIC, 0) == 1))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return with_sources(profile, [Source(name=path.name, sha256=digest, synthetic=synthetic)])
