import gzip
import re

import numpy as np
import pytest

from dvidia_hw import InputError, Signal, read_recording


def with_cell(text, line, column, value):
    rows = [row.split(",") for row in text.splitlines()]
    rows[line - 1][rows[0].index(column)] = value
    return "\n".join(map(",".join, rows))


def scaled(text, prefix, factor):
    header, *rows = (row.split(",") for row in text.splitlines())
    factors = [factor if name.startswith(prefix) else 1 for name in header]
    rows = [[str(float(cell) * f) for cell, f in zip(row, factors, strict=True)] for row in rows]
    return "\n".join(map(",".join, [header, *rows]))


SAVED_AS = {
    "ur_rtde": lambda t: t.encode(),
    "record.py": lambda t: t.replace(",", " ").encode(),
    "record.py on Windows": lambda t: t.replace(",", " ").replace("\n", "\r\r\n").encode(),
    "aligned with spaces": lambda t: t.replace(",", "   ").encode(),
    "space after comma": lambda t: t.replace(",", ", ").encode(),
    "German Excel": lambda t: t.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
    "Unicode text": lambda t: t.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "quoted": lambda t: ('"' + t.strip().replace(",", '","').replace("\n", '"\n"') + '"').encode(),
    "titled": lambda t: ("Run 3, timestamp in s, 45°\n\n" + t).encode("cp1252"),
    "numpy.savetxt": lambda t: ("# " + t.replace(",", " ")).encode(),
    "remarks": lambda t: t.replace("\n", "\n# checked\n", 3).encode(),
    "upper case": lambda t: t.upper().encode(),
    "trailing commas": lambda t: t.replace("\n", ",\n").encode(),
    "empty rows": lambda t: t.replace("\n", "\n,,,\n", 5).encode(),
    "reversed columns": lambda t: "\n".join(
        ",".join(r.split(",")[::-1]) for r in t.split()
    ).encode(),
    "gzip": lambda t: gzip.compress(t.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(log, robot, form):
    log.write_bytes(SAVED_AS[form](log.read_text()))
    read = read_recording(log)
    assert read.synthetic
    robot = robot.without(Signal.WRENCH)
    assert read.channels.keys() == robot.channels.keys()
    for signal in set(robot.channels) - {Signal.TCP_POSE}:
        np.testing.assert_array_equal(read[signal].time_s, robot[signal].time_s)
        np.testing.assert_array_equal(read[signal].values, robot[signal].values)


def test_a_cut_last_row_is_left_out_with_a_warning(log, robot):
    log.write_text(log.read_text()[:-200])
    read = read_recording(log)
    assert len(read[Signal.POSITION]) == len(robot[Signal.POSITION]) - 1
    assert [notice.code for notice in read.warnings] == ["cut_row"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: "", "is empty"),
        (lambda t: "\n \n", "is empty"),
        (lambda t: t.splitlines()[0], "no rows"),
        (lambda t: t.split("\n", 1)[1], "no header"),
        (lambda t: "\0\1\2timestamp", "no header"),
        (lambda t: with_cell(t, 9, "target_q_2", "nan"), "line 9, column target_q_2: 'nan'"),
        (lambda t: with_cell(t, 9, "actual_current_0", "inf"), "line 9, column actual_current_0"),
        (lambda t: with_cell(t, 9, "actual_q_1", "1.2.3"), "line 9, column actual_q_1"),
        (lambda t: with_cell(t, 9, "actual_q_1", ""), "line 9, column actual_q_1: is empty"),
        (lambda t: with_cell(t, 9, "actual_q_1", "1,2"), "line 9: has .* values"),
        (lambda t: "\n".join(t.split("\n")[:130] + t.split("\n")[1:]), "line 131: time goes back"),
        (lambda t: with_cell(t, 9, "timestamp", "#N/A"), "line 9, column timestamp"),
        (lambda t: with_cell(t, 9, "timestamp", ""), "line 9: has no timestamp"),
        (lambda t: t.replace("actual_q_5", "other"), "no column actual_q_5"),
        (lambda t: t.replace("synthetic", "actual_q_6"), "a column actual_q_6"),
        (lambda t: t.replace("synthetic", "actual_q_0"), "two columns named actual_q_0"),
        (lambda t: t.replace("_q_", "_angle_"), "no joint positions"),
        (lambda t: scaled(t, "actual_q_", 1000), "beyond two pi"),
        (lambda t: scaled(t, "timestamp", 200), "stamps in seconds"),
        (lambda t: scaled(t, "timestamp", 1000).replace("_qd_", "_x_"), "8 apart.*timestamp_ms"),
        (lambda t: t.replace("actual_q_0", "actual_q_0 [mm]"), "actual_q in mm"),
        (lambda t: t + "0" * (1 << 20), "is over 1 MiB"),
    ],
)
def test_a_bad_log_names_the_place_and_the_cause(log, spoil, message):
    log.write_text(spoil(log.read_text()))
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read_recording(log)


def assert_same_motion(read, robot):
    for signal in (Signal.POSITION, Signal.VELOCITY, Signal.TARGET_ACCELERATION, Signal.TCP_POSE):
        np.testing.assert_allclose(read[signal].time_s, robot[signal].time_s, atol=1e-9)
        np.testing.assert_allclose(abs(read[signal].values), abs(robot[signal].values), atol=1e-9)


def in_degrees(text, prefixes=("actual_q", "target_q")):
    return scaled(text, prefixes, 180 / np.pi)


def counted_from_one(text):
    header, rows = text.split("\n", 1)
    return re.sub(r"_(\d)\b", lambda found: f"_{int(found[1]) + 1}", header) + "\n" + rows


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (in_degrees, "converted"),
        (lambda t: in_degrees(t, ("actual_q_", "target_q_")), "converted"),
        (lambda t: scaled(t, "timestamp", 1e3), "converted"),
        (lambda t: scaled(t, "timestamp", 1e9), "converted"),
        (lambda t: scaled(in_degrees(t), "timestamp", 1e6), "converted"),
        (lambda t: scaled(t, tuple(f"actual_TCP_pose_{i}" for i in range(3)), 1e3), "converted"),
        (lambda t: scaled(t, "timestamp", 1e3).replace("timestamp", "Time (ms)"), None),
        (lambda t: t.replace("actual_qd_", "actual_dq_"), "renamed"),
        (lambda t: t.replace("actual_current_", "actual_curent_"), "unread_column"),
        (lambda t: re.sub(r"([a-z])_(\d)\b", r"\1[\2]", t), None),
        (counted_from_one, None),
    ],
)
def test_other_units_and_names_give_the_same_and_say_what_was_assumed(log, robot, change, warning):
    log.write_text(change(log.read_text()))
    assert_same_motion(read := read_recording(log), robot)
    assert [notice.code for notice in read.warnings] == [warning] * bool(warning)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("", "{timestamp: 1, actual_q: [7, 6, 5, 4, 3, 2]}"),
        ("Zeit;F;E;D;C;B;A\n", "{timestamp: Zeit, actual_q: [A, B, C, D, E, F]}"),
    ],
)
def test_a_column_map(tmp_path, robot, header, columns):
    position, log, column_map = robot[Signal.POSITION], tmp_path / "log.txt", tmp_path / "map.yaml"
    rows = np.c_[1e3 * position.time_s, np.degrees(position.values[:, ::-1])]
    log.write_text(header + "\n".join(";".join(map(str, r)).replace(".", ",") for r in rows))
    column_map.write_text(f"columns: {columns}\nunits: {{timestamp: ms, actual_q: deg}}")
    read = read_recording(log, columns=column_map)[Signal.POSITION]
    np.testing.assert_allclose(read.time_s, position.time_s)
    np.testing.assert_allclose(read.values, position.values, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colums: {}", "columns"),
        ("columns: {actual_p: 1}", "is not a known field.*actual_q"),
        ("columns: {actual_q: [1, 2]}", "has 2 columns.*give 6"),
        ("columns: {timestamp: 1, actual_q: [1, 2, 3, 4, 5, 6]}", "column 1 twice"),
        ("columns: {actual_q: [a, b, c, d, e, f]}", "has no column a"),
        ("columns: {timestamp: 1, actual_q: [2, 3, 4, 5, 6, 700]}", "up to 700"),
        ("units: {actual_q: degs}", "in degs.*deg"),
    ],
)
def test_a_bad_column_map(log, tmp_path, text, message):
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_recording(log, columns=tmp_path / "map.yaml")
