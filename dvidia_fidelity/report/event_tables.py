"""The tables of a score's guard activations, moves and streams."""

from collections.abc import Iterator, Mapping
from typing import Any

from dvidia_fidelity.report.findings import side_names
from dvidia_fidelity.report.schema import ScoreData
from dvidia_fidelity.report.tables import Cell, Column, Row, Table

MAX_ROWS = 100


def event_tables(data: ScoreData) -> list[Table]:
    return [_guards(data), *_moves(data), _streams(data)]


def event_sentences(data: ScoreData) -> Iterator[str]:
    (robot, twin), guards = side_names(data), data["guards"]
    yield f"Guards: {guards['source']}. They are not safety-rated."
    if not guards["activations"]:
        yield "None was active on either side."
    for name, key in ((robot, "real"), (twin, "sim")):
        if lacking := guards["not_run"][key]:
            yield f"The {name} lacks the signals for these: {', '.join(lacking)}."
    for swap in guards["out_of_order"][:MAX_ROWS]:
        yield (
            f"At {_since(data, swap['time_s'])} the {robot} had {swap['real_first']} first, "
            f"and the {twin} {swap['sim_first']}."
        )
    for reseed in data["reseeds"][:MAX_ROWS]:
        yield f"The twin is re-seeded at {_since(data, reseed['time_s'])}, after {reseed['cause']}."


def _since(data: ScoreData, time_s: float) -> str:
    return f"{time_s - data['start_s']:z.3f} s"


def _rest_of(data: ScoreData, key: str, count: int) -> str:
    if count <= MAX_ROWS:
        return ""
    return f"Only the first {MAX_ROWS} of {count + data['unlisted'][key]} are here."


def _guards(data: ScoreData) -> Table:
    def span(side: Mapping[str, Any] | None) -> Cell:
        if side is None:
            return None
        until = "on" if side["cleared_s"] is None else f"to {_since(data, side['cleared_s'])}"
        return f"{_since(data, side['time_s'])} {until}"

    activations, rows = data["guards"]["activations"], []
    for each in activations[:MAX_ROWS]:
        part = next(side["part"] for side in (each["real"], each["sim"]) if side)
        cells = [each["outcome"], span(each["real"]), span(each["sim"]), each["difference_s"], part]
        rows.append(Row(each["guard"], cells))
    sides = [Column(name.capitalize()) for name in side_names(data)]
    columns = [Column("Outcome"), *sides, Column("Difference", "s"), Column("Part")]
    note = _rest_of(data, "activations", len(activations))
    return Table("guards", "Guard activations", "Guard", columns, rows, note)


def _moves(data: ScoreData) -> Iterator[Table]:
    """Yield a table for the moves of hinges, and one for those of slide joints."""
    reference = "commands" if data["baselines"] else f"{side_names(data)[1]}'s move"
    note = (
        f"Times count from the start and end of the {reference}, and are no finer than the samples "
        "allow. Overshoot includes the encoders' noise. "
        + _rest_of(data, "moves", len(data["moves"]))
    )
    for unit, name, title in (("rad", "moves", "Moves"), ("m", "moves_slide", "Moves of slides")):
        metrics = {
            "onset_delay_s": ("s", "Onset delay"),
            "overshoot_rad": (unit, "Overshoot"),
            "settling_s": ("s", "Settling"),
            "ringing_hz": ("Hz", "Ringing"),
        }
        sides = [side.capitalize() for side in side_names(data)]
        columns = [Column(side, *metric) for metric in metrics.values() for side in sides]
        rows = []
        for move in data["moves"][:MAX_ROWS]:
            if data["units"]["joints"][move["joint"]]["position"] == unit:
                responses: tuple[Mapping[str, Any], ...] = move["real"], move["sim"]
                cells = [response[key] for key in metrics for response in responses]
                rows.append(Row(_since(data, move["start_s"]), [move["travel_rad"], *cells]))
        yield Table(name, title, "Start", [Column("Travel", unit), *columns], rows, note)


def _streams(data: ScoreData) -> Table:
    streams = data["streams"]
    sides = zip(side_names(data), (streams["real"], streams["sim"]), strict=True)
    rows = [Row(name.capitalize(), [*counts.values()]) for name, counts in sides if counts]
    columns = [Column(key.replace("_", " ").capitalize()) for key in streams["real"]]
    return Table("streams", "Streams", "Side", columns, rows)
