"""What the checks found in one file."""

from dataclasses import dataclass, field
from typing import Literal

Check = Literal[
    "loads",
    "tree",
    "mass",
    "inertia",
    "products",
    "units",
    "limits",
    "collision",
    "read_back",
    "articulation_root",
    "kinematic_body",
    "joined_articulations",
    "joint_values",
]


@dataclass(frozen=True)
class AssetFinding:
    """One fault in a file. It reads as a sentence: `where` `says`; `fix`."""

    check: Check
    severity: Literal["error", "warning", "note"]
    where: str
    says: str
    fix: str


@dataclass
class Findings:
    """Collects the findings for one file, and the checks that could not be run on it."""

    found: list[AssetFinding] = field(default_factory=list)
    not_checked: dict[str, str] = field(default_factory=dict)  # The reason for each.

    def error(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(AssetFinding(check, "error", where, says, fix))

    def warning(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(AssetFinding(check, "warning", where, says, fix))

    def note(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(AssetFinding(check, "note", where, says, fix))

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.found)
