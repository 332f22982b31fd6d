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
class Finding:
    check: Check
    severity: Literal["error", "warning", "note"]
    where: str
    says: str
    fix: str


@dataclass
class Findings:
    found: list[Finding] = field(default_factory=list)
    not_checked: dict[str, str] = field(default_factory=dict)  # with the reason

    def error(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(Finding(check, "error", where, says, fix))

    def warning(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(Finding(check, "warning", where, says, fix))

    def note(self, check: Check, where: str, says: str, fix: str) -> None:
        self.found.append(Finding(check, "note", where, says, fix))

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.found)
