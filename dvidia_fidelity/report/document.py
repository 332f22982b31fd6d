"""A finished report, and its two files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from dvidia_fidelity.report.drawing import Figure
from dvidia_fidelity.report.findings import side_names
from dvidia_fidelity.report.units import quantity
from dvidia_hw.files.atomic import check_writable, replacing

SCHEMA = "dvidia.report/v1"
FILES = ("report.json", "report.html")


@dataclass(frozen=True)
class Report:
    """`data` is the content of report.json."""

    data: dict[str, Any]
    _figures: list[Figure]
    _template: str = "report.html.jinja"

    def write(self, folder: str | Path) -> Path:
        """Write report.json and report.html, both or neither. Returns the page's path."""
        check_folder(Path(folder))
        numbers, page = (Path(folder) / name for name in FILES)
        text, html = json.dumps(self.data, indent=2, allow_nan=False) + "\n", self._html()
        with replacing(numbers) as new_numbers, replacing(page) as new_page:
            new_numbers.write_text(text, encoding="utf-8")
            new_page.write_text(html, encoding="utf-8", errors="replace")
        return page

    def _html(self) -> str:
        templates = Environment(
            loader=PackageLoader("dvidia_fidelity.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        templates.filters["quantity"] = quantity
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
