"""A finished report, and its two files."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from dvidia_core.io.atomic import check_writable, write_texts
from dvidia_fidelity.report.findings import side_names
from dvidia_fidelity.report.panels import Figure
from dvidia_fidelity.report.units import quantity

SCHEMA = "dvidia.report/v1"
FILES = ("report.json", "report.html")


@dataclass(frozen=True)
class Report:
    """`data` is the content of report.json."""

    data: dict[str, Any]
    _figures: list[Figure]
    _template: str = "report.html.jinja"
    _others: dict[str, str] = field(default_factory=dict)  # more files, by name

    def write(self, folder: str | Path) -> Path:
        """Write report.json and report.html, both or neither. Returns the page's path."""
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
        templates.filters["quantity"] = quantity
        templates.filters["file_url"] = lambda name: quote(os.fsencode(name))
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return templates.get_template(self._template).render(
            report=self.data,
            side_names=side_names,
            figures=self._figures,
            plotly_js=get_plotlyjs(),
        )


def check_folder(folder: Path) -> None:
    for name in FILES:
        check_writable(folder / name)
