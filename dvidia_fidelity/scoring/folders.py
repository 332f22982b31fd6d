"""A folder of recordings, each scored in a process of its own, and one summary of them."""

import csv
import io
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.errors import DvidiaError, InputError, one_line
from dvidia_core.machine import cores
from dvidia_core.progress import Progress
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.units import quantity
from dvidia_hw.recordings.formats import recordings_in
from dvidia_hw.ur.joints import JOINTS

SCHEMA, EACH = "dvidia.summary/v1", "recordings"
_FIGURES = {
    "position": "position_rmse_rad",
    "velocity": "velocity_rmse_rad_s",
    "current": "current_rmse_a",
}
_COLUMNS = (
    "recording",
    "error",
    "duration_s",
    "samples",
    *_FIGURES.values(),
    "position_max_abs_rad",
    "provenance",
    "relation",
    "warnings",
)
Scorer = Callable[[Path, Progress], Report]
Row = dict[str, Any]


def score_folder(
    folder: Path, report_on: Scorer, out: Path, workers: int | None, progress: Progress
) -> Report:
    """Each one's own report goes under `out`. It forks, so no other thread may hold a lock."""
    own = (out / "summary.csv").resolve()
    if not (paths := [path for path in recordings_in(folder) if path.resolve() != own]):
        raise InputError(folder, "holds no bags, datasets or .csv files", "name a recording")
    names = {path: path.relative_to(folder).as_posix() for path in paths}
    found = dict(_each(names, report_on, out / EACH, workers or cores(), progress))
    rows = [dict.fromkeys(_COLUMNS) | {"recording": names[path]} | found[path] for path in paths]
    scored = [row for row in rows if not row["error"]]
    data = {
        "schema": SCHEMA,
        "folder": str(folder),
        "recordings": rows,
        "failed": len(rows) - len(scored),
        "findings": [*_findings(rows, scored)],
        "warnings": [
            {"code": "not_scored", "message": row["error"]} for row in rows if row["error"]
        ],
    }
    return Report(data, [], "summary.html.jinja", {"summary.csv": _table(rows)})


def _each(
    names: dict[Path, str], report_on: Scorer, out: Path, workers: int, progress: Progress
) -> Iterator[tuple[Path, Row]]:
    """No pool, which one recording that ends its process would break for all."""
    context, waiting = multiprocessing.get_context("fork"), [*reversed(names)]
    running: dict[Any, tuple[Path, Any]] = {}
    shares = dict.fromkeys(names, 0.0)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                path, (ours, theirs) = waiting.pop(), context.Pipe(duplex=False)
                work = (report_on, path, out / names[path], theirs)
                (process := context.Process(target=_score, args=work, daemon=True)).start()
                theirs.close()
                running[ours] = path, process
            ready: list[Any] = wait(running)
            for pipe in ready:
                path, process = running[pipe]
                said: float | Row = {"error": f"{path}: the process that scored it died"}
                with suppress(EOFError):
                    said = pipe.recv()
                shares[path] = 1.0 if isinstance(said, dict) else said
                progress(sum(shares.values()) / len(shares))
                if isinstance(said, dict):
                    del running[pipe]
                    pipe.close()
                    process.join()
                    yield path, said
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()


def _score(report_on: Scorer, path: Path, out: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that it tidies up.
    try:
        (report := report_on(path, pipe.send)).write(out)
    except DvidiaError as error:
        pipe.send({"error": str(error)})
        return
    data, pooled = report.data, report.data["pooled"]
    pipe.send(
        {
            "duration_s": data["duration_s"],
            "samples": data["joints"][JOINTS[0]]["position"]["count"],
            **{key: pooled[name] and pooled[name]["rmse"] for name, key in _FIGURES.items()},
            "position_max_abs_rad": pooled["position"]["max_abs"],
            **{key: data["evidence"][key] for key in ("provenance", "relation")},
            "warnings": [*dict.fromkeys(warning["code"] for warning in data["warnings"])],
        }
    )


def _findings(rows: list[Row], scored: list[Row]) -> Iterator[str]:
    duration_s = sum(row["duration_s"] for row in scored)
    yield f"{len(scored)} of {len(rows)} recordings were scored, {duration_s:.0f} s in all."
    for name, unit in (("position", "rad"), ("current", "A")):
        key = _FIGURES[name]
        if own := [row for row in scored if row[key] is not None]:
            worst, usual = max(own, key=lambda row: row[key]), np.median([row[key] for row in own])
            yield (
                f"The median one's {name} differs by {quantity(float(usual), unit)} RMS, and the "
                f"worst one's by {quantity(worst[key], unit)} ({worst['recording']})."
            )
    if simulated := sum(row["provenance"] == "simulated" for row in scored):
        yield f"Synthetic or simulated, and so of no real arm: {simulated}."


def _table(rows: list[Row]) -> str:
    def cell(value: Any) -> Any:
        value = " ".join(value) if isinstance(value, list) else value
        if not isinstance(value, str):
            return value
        # A spreadsheet would run these as formulas.
        return "'" * (text := one_line(value)).startswith(tuple("=+-@")) + text

    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([*map(cell, row.values())] for row in rows)])
    return text.getvalue()
