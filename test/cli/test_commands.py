import json
from pathlib import Path

import pytest

from dvidia_hw import Signal, read_recording


def keep_columns(log, keep):
    """Rewrite a log with only the cells for which `keep(row, name)` holds."""
    header, *rows = (line.split(",") for line in log.read_text().splitlines())
    names = [name for name in header if keep(0, name)]
    cells = [
        [row[header.index(n)] if keep(i, n) else "" for n in names] for i, row in enumerate(rows)
    ]
    log.write_text("\n".join(map(",".join, [names, *cells])))


def test_deleting_the_actuals_after_the_first_row_changes_nothing(dvidia, log, tmp_path):
    assert dvidia("simulate", log, "--out", "whole.csv")[0] == 0
    keep_columns(log, lambda row, name: row == 0 or not name.startswith("actual_"))
    assert len(read_recording(log)[Signal.POSITION]) == 1
    assert dvidia("simulate", log, "--out", "blind.csv")[0] == 0
    assert (tmp_path / "blind.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_the_same_holds_on_a_physical_log(dvidia, recordings, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text((recordings / "ur5-ntnu/path_a.csv").read_text().replace(" ", ","))
    test_deleting_the_actuals_after_the_first_row_changes_nothing(dvidia, log, tmp_path)


@pytest.mark.parametrize("name", ["twin.csv", "twin.mcap"])
def test_simulate_needs_only_targets_and_marks_its_output(dvidia, log, robot, name):
    keep_columns(log, lambda _, name: name == "timestamp" or name.startswith("target_q_"))
    assert dvidia("simulate", log, "--profile", "ur10e", "--out", name)[0] == 0
    found = json.loads(dvidia("inspect", name, "--profile", "ur10e", "--json")[1])
    assert (found["samples"], found["rate_hz"]) == (len(robot[Signal.POSITION]), 125)
    assert (found["provenance"], found["warnings"]) == ("simulated", [])
    assert found["kinematics"]["median_error_m"] < 1e-9


def test_score_gives_the_same_from_a_replay_and_from_its_file(dvidia, log):
    dvidia("simulate", log, "--out", "twin.mcap")
    code, printed, _ = dvidia("score", log, "--out", "a")
    dvidia("score", log, "--sim", "twin.mcap", "--out", "b")
    a, b = (json.loads(Path(folder, "report.json").read_text()) for folder in "ab")
    assert (code, a["schema"]) == (0, "dvidia.report/v1")
    assert "a/report.html" in printed
    assert a["pooled"]["current"] == pytest.approx(b["pooled"]["current"])


SPOILERS = {
    "no such file": lambda log: log.unlink(),
    "is empty": lambda log: log.write_text(""),
    "no header": lambda log: log.write_bytes(bytes(range(256))),
    "not a finite number": lambda log: log.write_text(log.read_text().replace(",0.0,", ",NaN,", 1)),
    "no commands": lambda log: keep_columns(log, lambda _, name: "target" not in name),
    "unknown key": lambda log: log.with_name("p.yaml").write_text("extends: ur5e\nfoo: 1"),
    "diverged": lambda log: log.with_name("p.yaml").write_text(
        "extends: ur5e\nmount: {gravity_base_m_s2: [0, 0, -9810]}"
    ),
}


@pytest.mark.parametrize("cause", SPOILERS)
@pytest.mark.parametrize(("command", "out"), [("score", "new"), ("simulate", "new/twin.csv")])
def test_bad_input_is_one_line_and_exit_2_and_no_output(dvidia, log, tmp_path, cause, command, out):
    (tmp_path / "p.yaml").write_text("extends: ur5e")
    SPOILERS[cause](log)
    code, printed, errors = dvidia(command, log, "--profile", "p.yaml", "--out", out)
    assert (code, printed, len(errors.splitlines())) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("simulate", "--out", "log.csv"), "the recording itself"),
        (("simulate", "--out", "twin.txt"), ".csv or .mcap"),
        (("score", "--out", "log.csv"), "not a folder"),
        (("inspect", "--effort-unit", "Nm"), "amperes"),
    ],
)
def test_bad_options_leave_the_log_alone(dvidia, log, arguments, cause):
    before = log.read_bytes()
    code, _, errors = dvidia(*arguments, log)
    assert (code, log.read_bytes()) == (2, before)
    assert cause in errors


def test_a_full_disk_leaves_the_earlier_report_whole(dvidia, log, tmp_path, monkeypatch):
    dvidia("score", log, "--out", "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    write_text = Path.write_text

    def fill_up(path, text, **options):
        write_text(path, text[:100_000], **options)
        if len(text) > 100_000:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_up)
    code, _, errors = dvidia("score", log, "--profile", "ur5", "--out", "out")
    assert (code, "No space" in errors) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_name_is_printed_as_text(dvidia, log):
    odd = log.rename(log.with_name("[red]:smile:\x1b[2J.csv"))
    printed = dvidia("inspect", odd)[1]
    assert "[red]:smile:?[2J.csv" in printed


def test_a_log_is_scored_as_one_robot_of_a_world(dvidia, log, tmp_path):
    robots = "{a: {profile: ur3e, xyz_m: [-1, 0, 0]}, b: {profile: ur5e, xyz_m: [1, 0, 0]}}"
    (tmp_path / "w.yaml").write_text(f"robots: {robots}")
    assert dvidia("score", log, "--world", "w.yaml", "--tf-prefix", "b_", "--out", "s")[0] == 0
    report = json.loads((tmp_path / "s/report.json").read_text())
    assert report["pooled"]["position"]["rmse"] < 1e-3
