"""The public functions take names and paths, and their reports have the declared types."""

from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import pytest

from dvidia_fidelity import identify, score
from dvidia_fidelity.report.schema import IdentificationData, ScoreData
from dvidia_hw import InputError, Signal, read_recording
from dvidia_sim import replay


def mismatches(value, hint, path="data"):
    """Yield each place at which `value` is not of the type `hint`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        yield from min(([*mismatches(value, each, path)] for each in arguments), key=len)
    elif is_typeddict(hint) and type(value) is dict:
        hints = get_type_hints(hint)
        yield from (f"{path}.{key} is missing" for key in hint.__required_keys__ - value.keys())
        for key, inner in value.items():
            yield from mismatches(inner, hints.get(key, type(...)), f"{path}.{key}")
    elif origin in (list, dict) and type(value) is origin:
        for inner in value.values() if origin is dict else value:
            yield from mismatches(inner, arguments[-1], f"{path}[]")
    elif origin is Literal:
        if value not in arguments:
            yield f"{path} is {value!r}"
    elif hint is not Any and (is_typeddict(hint) or not isinstance(value, origin or hint)):
        yield f"{path} is {value!r}"


def test_a_score_has_the_declared_types(robot, ur5e, tmp_path):
    guards = tmp_path / "guards.yaml"
    guards.write_text("guards: {fast: {kind: joint_speed, max_rad_s: 0.7}}")
    replayed = score(robot, ur5e, guards=guards).data
    assert replayed["guards"]["activations"]
    assert [*mismatches(replayed, ScoreData)] == []
    bare = robot.only(Signal.POSITION)
    assert [*mismatches(score(bare, ur5e, bare).data, ScoreData)] == []
    wrong = {**replayed, "lag": 1.0, "extra": 0}
    assert [*mismatches(wrong, ScoreData)] == ["data.lag is 1.0", "data.extra is 0"]


def test_names_and_paths_give_what_objects_give(log, ur5e):
    recording, report = read_recording(log), score(str(log), "ur5e")
    assert report.data == score(recording, ur5e).data
    assert score(log, "ur5e", log).data["pooled"]["position"]["rmse"] == 0
    by_path, by_object = replay(str(log), "ur5e"), replay(recording, ur5e)
    assert np.array_equal(by_path[Signal.CURRENT].values, by_object[Signal.CURRENT].values)
    assert "position error" in repr(report)
    assert len(repr(report)) < 100 + len(str(log))


def test_identify_takes_paths_and_its_report_has_the_declared_types(log):
    profile, report = identify([str(log)], "ur5e")
    assert [source.name for source in profile.fit.sources] == ["log.csv"]
    assert [*mismatches(report.data, IdentificationData)] == []
    assert repr(report).startswith("Report(fit of 'fitted', ")


@pytest.mark.parametrize("function", [score, replay, identify])
def test_a_wrong_name_is_one_line(function, robot):
    with pytest.raises(InputError, match="no such file"):
        function("missing.csv", "ur5e")
    with pytest.raises(InputError, match="no such profile"):
        function(robot, "ur5x")
