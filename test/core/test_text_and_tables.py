"""Files as other tools save them must give the clean file's result."""

import csv
import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvidia_core.io import table, text
from dvidia_core.io.json_file import parsed_json
from dvidia_core.io.table import read_table
from dvidia_core.io.xml_file import read_xml
from dvidia_hw import InputError, Signal, read_recording
from dvidia_sim import load_profile

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "windows-1252"]
NAME = "Müller\u2019s cell, 25 °C"
Q_RAD = np.random.default_rng(0).uniform(-0.01, 0.01, (40, 6)).cumsum(axis=0)
TIME_S = 0.008 * np.arange(40)


def write_rows(path, header, rows, separator=","):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([*header, *rows])
    return path


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_gives_the_right_text(tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(f"extends: ur5e\nname: {NAME}", encoding)
    assert load_profile(tmp_path / "p.yaml").name == NAME
    (tmp_path / "a.json").write_text(f'["{NAME}"]', encoding)
    assert parsed_json(tmp_path / "a.json") == [NAME]
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"a_b;c;d\n1;2;{NAME}".encode(encoding)))
    assert read_table(tmp_path / "t.csv.gz", "a_b", list, text=["d"]).text["d"] == [NAME]
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    (tmp_path / "r.urdf").write_text(f'{declaration}<robot name="{NAME}"/>', encoding)
    assert read_xml(tmp_path / "r.urdf")[0].get("name") == NAME


@pytest.mark.parametrize("buffer_bytes", range(64, 70))
def test_a_buffer_that_ends_inside_a_character(tmp_path, monkeypatch, buffer_bytes):
    monkeypatch.setattr(text, "_BUFFER_BYTES", buffer_bytes)
    (tmp_path / "t.csv").write_text("a_b,c,d\n" + "−1,−2,−3\n" * 30, "utf-8")
    assert read_table(tmp_path / "t.csv", "a_b", list).columns["d"].tolist() == [-3] * 30


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "written",
    [
        lambda q: str(q.tolist()),
        lambda q: str(tuple(q.tolist())),
        lambda q: "[" + ", ".join(f"np.float64({value})" for value in q) + "]",
        lambda q: f"array('d', {q.tolist()})",
        lambda q: np.array2string(q, precision=14, max_line_width=60),  # over several lines
    ],
)
def test_list_valued_cells(tmp_path, monkeypatch, written, separator):
    monkeypatch.setattr(table, "_BLOCK_CHARACTERS", 20_000)
    rows = [[i, t, written(q)] for i, (t, q) in enumerate(zip(TIME_S, Q_RAD, strict=True))]
    path = write_rows(tmp_path / "log.csv", [["", "timestamp", "actual_q"]], rows, separator)
    assert_allclose(read_recording(path)[Signal.POSITION].values, Q_RAD, atol=1e-12)


def test_a_map_names_a_list_valued_column(tmp_path):
    rows = [["STATE", 1e6 * t, q.tolist()] for t, q in zip(TIME_S, Q_RAD, strict=True)]
    path = write_rows(tmp_path / "log.csv", [["type", "timestamp", "positions"]], rows)
    (tmp_path / "map.yaml").write_text("columns: {actual_q: positions}\nunits: {timestamp: us}")
    position = read_recording(path, columns=tmp_path / "map.yaml")[Signal.POSITION]
    assert_allclose(position.values, Q_RAD)
    assert_allclose(position.time_s, TIME_S)

    path.write_text(path.read_text()[:-30])
    cut = read_recording(path, columns=tmp_path / "map.yaml")
    assert len(cut[Signal.POSITION]) == 39
    assert [notice.code for notice in cut.warnings] == ["cut_row"]


def test_a_list_of_another_length_is_refused_by_its_line(tmp_path):
    rows = [[t, np.array2string(q, max_line_width=60)] for t, q in zip(TIME_S, Q_RAD, strict=True)]
    rows[3][1] = "[1 2]"
    line = 2 + sum(cell.count("\n") + 1 for _, cell in rows[:3])
    with pytest.raises(InputError, match=f"line {line}, column actual_q: has 2 values"):
        read_recording(write_rows(tmp_path / "log.csv", [["timestamp", "actual_q"]], rows))


@pytest.mark.parametrize(
    ("names", "column_map"),
    [
        (["sec", "nanosec"], None),
        (["header.stamp.sec", "header.stamp.nanosec"], None),
        (["stamp_secs", "stamp_nsecs"], None),
        (None, "columns: {timestamp: [1, 2], actual_q: [3, 4, 5, 6, 7, 8]}"),
    ],
)
def test_stamps_split_into_seconds_and_nanoseconds(tmp_path, names, column_map):
    stamps_ns = 1_700_000_000_900_000_000 + 8_000_000 * np.arange(40)
    rows = [[*divmod(ns, 10**9), *q] for ns, q in zip(stamps_ns.tolist(), Q_RAD, strict=True)]
    header = [[*names, *(f"actual_q_{j}" for j in range(6))]] if names else []
    path, map_path = write_rows(tmp_path / "log.csv", header, rows), tmp_path / "map.yaml"
    map_path.write_text(column_map or "columns: {}")
    time_s = read_recording(path, columns=map_path)[Signal.POSITION].time_s
    assert_allclose(time_s - 1_700_000_000.9, TIME_S, atol=1e-6)

    if column_map:
        map_path.write_text(column_map.replace("[1, 2]", "1"))
        with pytest.raises(InputError, match="SECONDS, NANOSECONDS"):
            read_recording(path, columns=map_path)


def test_a_field_recorded_twice_is_read_if_both_agree(tmp_path):
    header = [["timestamp", *[f"actual_q_{j}" for j in range(6)] * 2]]
    rows = np.c_[TIME_S, Q_RAD, Q_RAD]
    read = read_recording(write_rows(tmp_path / "log.csv", header, rows))
    assert_allclose(read[Signal.POSITION].values, Q_RAD)
    rows[20, -1] += 1e-3
    with pytest.raises(InputError, match="two columns named actual_q_5"):
        read_recording(write_rows(tmp_path / "log.csv", header, rows))


def test_a_repeated_json_key_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"files": {"a": 1, "a": 2}}')
    with pytest.raises(InputError, match="'a' appears twice"):
        parsed_json(tmp_path / "a.json")


@pytest.mark.parametrize("separator", ", ")
def test_a_stray_quote_swallows_no_rows(tmp_path, separator):
    def read(line_20):
        rows = [["a_b", "c", "note"], *([i, i, "x"] for i in range(40))]
        lines = [separator.join(map(str, row)) for row in rows]
        lines.insert(19, line_20.replace(",", separator))
        (tmp_path / "t.csv").write_text("\n".join([*lines, '# a 3" gripper']))
        return read_table(tmp_path / "t.csv", "a_b", lambda _: ["c"])

    whole = read('# note,"stop')
    assert whole.columns["c"].tolist() == [*range(40)]
    assert whole.cut_line is None
    with pytest.raises(InputError, match="line 20: opens a quote"):
        read('1,2,"pick')


def test_a_list_does_not_shift_a_maps_column_numbers(tmp_path):
    rows = [[t, "(0.7, 0.8, 0.9)", *q] for t, q in zip(TIME_S, Q_RAD, strict=True)]
    (tmp_path / "map.yaml").write_text("columns: {timestamp: 1, actual_q: [3, 4, 5, 6, 7, 8]}")
    read = read_recording(write_rows(tmp_path / "log.csv", [], rows), columns=tmp_path / "map.yaml")
    assert_allclose(read[Signal.POSITION].values, Q_RAD)


@pytest.mark.parametrize("zone", ["+01:00", " +0100"])
def test_dates_with_a_zone_and_old_line_ends(tmp_path, zone):
    (tmp_path / "t.csv").write_text(f"a_b,c,d\r1970-01-01 01:00:02.5{zone},1,2\r", newline="")
    assert read_table(tmp_path / "t.csv", "a_b", list).columns["a_b"].tolist() == [2.5]
    assert text.read_text(tmp_path / "t.csv", 1).count("\n") == 2
