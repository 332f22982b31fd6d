from dataclasses import replace

import numpy as np
import pytest

from dvidia_fidelity import score
from dvidia_fidelity.identification.lineage import lineage_of, source_of, with_sources
from dvidia_hw import Channel, InputError, Signal, Trace, read_recording, write_recording
from dvidia_sim import load_profile

FLEXCELL, NTNU = "ur5e-flexcell/tool_", "ur5-ntnu/path_"


def converted(log, change):
    return Trace("other", {Signal.POSITION: change(log[Signal.POSITION])})


@pytest.mark.parametrize("name", [f"{FLEXCELL}a_run1", f"{FLEXCELL}a_50hz", f"{NTNU}b"])
@pytest.mark.parametrize(
    "change",
    [
        lambda c: c,
        lambda c: Channel(c.time_s + 1.7e9, c.values.round(6)),
        lambda c: Channel(
            c.time_s, np.radians(np.degrees(c.values).astype(np.float32)).astype(float)
        ),
        lambda c: c[len(c) // 4 : len(c) // 2],
        lambda c: c[::3],
        lambda c: Channel(c.time_s.round(4), c.values.round(4)),
        lambda c: Channel(c.time_s, c.values.round(3)),
        lambda c: Channel(c.time_s, np.char.mod("%.5g", c.values).astype(float)),
        lambda c: Channel(c.time_s, np.radians(np.degrees(c.values).round(2))),
        lambda c: Channel(c.time_s, np.radians(np.degrees(c.values).round(4))),
    ],
)
def test_a_fitted_recording_is_known_after_conversion_and_clipping(recordings, name, change):
    log = read_recording(recordings / f"{name}.csv")
    assert lineage_of(converted(log, change), [source_of(log)]) == (
        "fitted",
        f"{name.partition('/')[2]}.csv",
    )


@pytest.mark.parametrize(
    ("fitted", "scored", "relation"),
    [
        (f"{FLEXCELL}a_run1", f"{FLEXCELL}a_run2", "repeat"),
        (f"{FLEXCELL}b_run1", f"{FLEXCELL}b_run2", "repeat"),
        (f"{FLEXCELL}a_run1", f"{FLEXCELL}a_50hz", "new"),
        (f"{NTNU}a", f"{NTNU}a_pushed", "repeat"),
        (f"{NTNU}b", f"{NTNU}a", "new"),
    ],
)
def test_other_physical_runs(recordings, fitted, scored, relation):
    source, log = (read_recording(recordings / f"{name}.csv") for name in (fitted, scored))
    assert lineage_of(log, [source_of(source)]).relation == relation
    rounded = converted(log, lambda c: Channel(c.time_s, c.values.round(4)))
    assert lineage_of(rounded, [source_of(source)]).relation == relation


def test_a_report_says_whether_its_run_is_held_out(robot, ur5e, tmp_path):
    profile = with_sources(
        ur5e, [source_of(replace(robot, name="a/monday.csv", about={"source_group": "g"}))]
    )
    write_recording(robot.where(0.3, 1.5), tmp_path / "renamed.mcap")
    data = score(read_recording(tmp_path / "renamed.mcap"), profile).data
    assert [data["evidence"][key] for key in ("held_out", "related_to", "synthetic_fit")] == [
        False,
        "monday.csv",
        True,
    ]
    assert "so it is not evidence" in data["findings"][-2]

    elsewhere = converted(robot, lambda c: Channel(c.time_s, c.values + 0.1))
    assert lineage_of(elsewhere, profile.fit.sources).relation == "new"
    found = lineage_of(replace(elsewhere, about={"source_group": "g"}), profile.fit.sources)
    assert (found.relation, found.is_held_out) == ("same_group", False)
    # That profile has fitted values, and no fingerprint of their data.
    assert score(robot, load_profile("ur5")).data["evidence"]["held_out"] is None


def test_landmarks_of_another_arm_are_refused(robot, ur5e):
    three_joints = source_of(robot.with_joint_order(robot.joint_names[:3]))
    with pytest.raises(InputError, match="needs a time and 6 angles"):
        with_sources(ur5e, [three_joints])
