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

from dvidia_core.arm import Arm
from dvidia_core.errors import DvidiaError, InputError, one_line
from dvidia_core.machine import cores
from dvidia_core.progress import Progress
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.schema import ScoreData
from dvidia_fidelity.report.summary_page import summary_page
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.joints import (
    units_of,
)
from dvidia_fidelity.verdicts.folder_verdict import folder_verdict
from dvidia_hw.recordings.formats import recordings_in

SCHEMA, EACH = "dvidia.summary/v1", "recordings"
_FIGURES = {
    "position": "position_rmse_rad",
    "velocity": "velocity_rmse_rad_s",
    "current": "current_rmse_a",
}
_TORQUE = "torque_rmse_nm"  # The last column, if the arm reports torque.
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
Scorer = Callable[[Path, Progress], Report[ScoreData]]
Row = dict[str, Any]


def score_folder(
    folder: Path, arm: Arm, report_on: Scorer, out: Path, workers: int | None, progress: Progress
) -> Report[dict[str, Any]]:
    """Score each recording in `folder`, write its report under `out`, and return the summary.

    It forks, so no other thread may hold a lock.
    """
    own = (out / "summary.csv").resolve()
    if not (paths := [path for path in recordings_in(folder) if path.resolve() != own]):
        raise InputError(folder, "holds no bags, datasets or .csv files", "name a recording")
    names = {path: path.relative_to(folder).as_posix() for path in paths}
    found = dict(_score_in_processes(names, report_on, out / EACH, workers or cores(), progress))
    verdicts = {
        names[path]: found[path].pop("verdict") for path in paths if "verdict" in found[path]
    }
    units = units_of(arm)["pooled"]
    columns = (*_COLUMNS, _TORQUE) if "torque" in units else _COLUMNS
    rows = [dict.fromkeys(columns) | {"recording": names[path]} | found[path] for path in paths]
    scored = [row for row in rows if not row["error"]]
    data = {
        "schema": SCHEMA,
        "folder": str(folder),
        "units": units,
        "recordings": rows,
        "failed": len(rows) - len(scored),
        "findings": [*_findings(rows, scored, units)],
        "warnings": [
            {"code": "not_scored", "message": row["error"]} for row in rows if row["error"]
        ],
        "verdict": folder_verdict(verdicts),
    }
    page = summary_page(data, verdicts, EACH)
    return Report(data, page, {"summary.csv": _table(rows)})


def _score_in_processes(
    names: dict[Path, str], report_on: Scorer, out: Path, workers: int, progress: Progress
) -> Iterator[tuple[Path, Row]]:
    """Yield each recording's row as it is done.

    There is no pool, since one recording that kills its process would break a pool for all.
    """
    context, waiting = multiprocessing.get_context("fork"), [*reversed(names)]
    running: dict[Any, tuple[Path, Any]] = {}
    shares = dict.fromkeys(names, 0.0)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                path, (ours, theirs) = waiting.pop(), context.Pipe(duplex=False)
                work = (report_on, path, out / names[path], theirs)
                (process := context.Process(target=_score_one, args=work, daemon=True)).start()
                theirs.close()
                running[ours] = path, process
            ready: list[Any] = wait(running)
            for pipe in ready:
                path, process = running[pipe]
                message: float | Row = {"error": f"{path}: the process that scored it died"}
                with suppress(EOFError):
                    message = pipe.recv()
                shares[path] = 1.0 if isinstance(message, dict) else message
                progress(sum(shares.values()) / len(shares))
                if isinstance(message, dict):
                    del running[pipe]
                    pipe.close()
                    process.join()
                    yield path, message
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()


def _score_one(report_on: Scorer, path: Path, out: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that it tidies up.
    try:
        (report := report_on(path, pipe.send)).write(out)
    except DvidiaError as error:
        pipe.send({"error": str(error)})
        return
    pipe.send(_row_of(report.data))


def _row_of(data: ScoreData) -> Row:
    pooled, position = data["pooled"], data["pooled"]["position"]
    # This is the block of its position, unless the twin followed the measured motion.
    first_joint = next(filter(None, next(iter(data["joints"].values())).values()), None)
    figures = _FIGURES | {"torque": _TORQUE}
    return {
        "duration_s": data["duration_s"],
        "samples": first_joint["count"] if first_joint else None,
        **{figures[name]: block["rmse"] if block else None for name, block in pooled.items()},
        "position_max_abs_rad": position["max_abs"] if position else None,
        "provenance": data["evidence"]["provenance"],
        "relation": data["evidence"]["relation"],
        "warnings": [*dict.fromkeys(warning["code"] for warning in data["warnings"])],
        "verdict": data["verdict"],
    }


def _findings(rows: list[Row], scored: list[Row], units: dict[str, str]) -> Iterator[str]:
    duration_s = sum(row["duration_s"] for row in scored)
    yield f"{len(scored)} of {len(rows)} recordings were scored, {duration_s:.0f} s in all."
    for name, key in (
        ("position", _FIGURES["position"]),
        ("current", _FIGURES["current"]),
        ("torque", _TORQUE),
    ):
        if own := [row for row in scored if row.get(key) is not None]:
            unit = units[name]
            worst, usual = max(own, key=lambda row: row[key]), np.median([row[key] for row in own])
            yield (
                f"The median {name} error is {quantity(float(usual), unit)} RMS, and the "
                f"worst is {quantity(worst[key], unit)} ({worst['recording']})."
            )
    if simulated := sum(row["provenance"] == "simulated" for row in scored):
        yield f"Synthetic or simulated recordings, which show nothing of a real arm: {simulated}."


def _table(rows: list[Row]) -> str:
    def cell(value: Any) -> Any:
        value = " ".join(value) if isinstance(value, list) else value
        if not isinstance(value, str):
            return value
        text = one_line(value)
        # A spreadsheet would run these as formulas.
        return f"'{text}" if text.startswith(tuple("=+-@")) else text

    text = io.StringIO()
    csv.writer(text).writerows([[*rows[0]], *([*map(cell, row.values())] for row in rows)])
    return text.getvalue()
