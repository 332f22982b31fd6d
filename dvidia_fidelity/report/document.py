"""A finished report, and its two files."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from dvidia_core.io.atomic import check_writable, write_texts
from dvidia_fidelity.report.panels import Figure
from dvidia_fidelity.report.tables import Table
from dvidia_fidelity.report.units import quantity

SCHEMA = "dvidia.report/v1"
FILES = ("report.json", "report.html")


Data = TypeVar("Data", bound=Mapping[str, Any], covariant=True)


@dataclass(frozen=True)
class Page:
    """What report.html shows besides the data's verdict, warnings and findings.

    Attributes:
        headline: The few numbers for the first screen.
        figures: The plots. The first is on the first screen.
        tables: These are folded away, and one with no rows is left out.
        lists: Sentences that are folded away, by their titles.
    """

    heading: str
    subheading: str
    headline: Table | None
    figures: Sequence[Figure]
    tables: Sequence[Table]
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Report(Generic[Data]):
    """The result of `score` or `identify`.

    Attributes:
        data: The content of report.json, as a plain dict. `dvidia_fidelity.report.schema` has its
            types. `data["verdict"]` says how good the twin is and what to run next, and
            `data["findings"]` says the main results in sentences.
    """

    data: Data
    _page: Page
    _others: dict[str, str] = field(default_factory=dict)  # more files, by name

    def __repr__(self) -> str:
        data = self.data
        parts = [repr(data["schema"])]
        if position := data.get("pooled", {}).get("position"):
            error = quantity(position["rmse"], data["units"]["pooled"]["position"])
            parts = [f"{data['real']!r} against {data['sim']!r}", f"position error {error} RMS"]
        elif "unidentified" in data:
            count = sum(row["interval"] is not None for row in data["values"])
            parts = [f"fit of {data['profile']!r}", f"{count} values identified"]
        return f"Report({', '.join(parts)}, warnings: {len(data.get('warnings', ()))})"

    def write(self, folder: str | Path) -> Path:
        """Write report.json and report.html. If either cannot be written, neither is.

        Args:
            folder: Where to write them. It is made if it does not exist.

        Returns:
            The path of report.html, which opens offline in a browser.

        Raises:
            InputError: The folder cannot be written to.
        """
        check_folder(folder := Path(folder))
        numbers = json.dumps(self.data, indent=2, allow_nan=False) + "\n"
        write_texts(folder, dict(zip(FILES, (numbers, self._html()), strict=True)) | self._others)
        return folder / FILES[1]

    def _html(self) -> str:
        templates = Environment(
            loader=PackageLoader("dvidia_fidelity.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        templates.filters["file_url"] = lambda name: quote(os.fsencode(name))
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        template = templates.get_template("page.html.jinja")
        return template.render(report=self.data, page=self._page, plotly_js=get_plotlyjs())


def check_folder(folder: Path) -> None:
    """Refuse a folder that a report cannot be written to, before any work is done."""
    for name in FILES:
        check_writable(folder / name)
