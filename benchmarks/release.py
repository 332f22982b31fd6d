"""Running the same code here and in a checkout of another release, and comparing the two."""

import os
import statistics
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).parents[1]


def importing(checkout: Path) -> dict[str, str]:
    """Return an environment in which `python -P` imports that checkout, and keeps its bytecode."""
    kept = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    return kept | {"PYTHONPATH": str(checkout.resolve())}


def ratio(label: str, pairs: Sequence[tuple[float, float]], unit: str) -> float:
    """Print a table's row for rounds of our figure and a rival's, and return the median ratio."""
    ours, rivals = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [own / rival for own, rival in pairs]
    spread = f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {label} | {ours:.4g} {unit} | {rivals:.4g} {unit} | {spread} |", flush=True)
    return statistics.median(ratios)
