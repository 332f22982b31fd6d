"""What a release stored opens in every later one."""

import json
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dvidia_core.embodiment import read_embodiment
from dvidia_core.guards.loader import load_guards
from dvidia_fidelity import score
from dvidia_hw import InputError, Signal, read_recording
from dvidia_sim import load_profile, load_world
from dvidia_sim.tasks.playbook import load_playbook
from dvidia_skills import load_trained
from dvidia_skills.datasets.sidecar import read_sidecar
from dvidia_skills.drills.cases import load_drills
from dvidia_skills.drills.denials import list_denials
from dvidia_skills.gates.thresholds import load_thresholds

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "test/formats"
VERSION = re.compile(rb"(dvidia\.[a-z-]+/v)\d+")


def versions_in(paths):
    return {found[0] for p in paths if p.is_file() for found in VERSION.finditer(p.read_bytes())}


def make_newer(path):
    path.write_bytes(VERSION.sub(rb"\g<1>9", path.read_bytes(), count=1))


def keys_of(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys_of(inner, f"{path}.{key}")


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)


def test_every_version_has_a_sample():
    stored = versions_in(SAMPLES.rglob("*")) | {b"dvidia.provenance/v1"}  # in run.mcap, packed
    assert versions_in(ROOT.glob("dvidia_*/**/*.py")) <= stored


def mapped(path):
    read = read_recording(path.with_name("log.csv"), columns=path)
    return (
        read[Signal.POSITION].values == read_recording(read.name)[Signal.TARGET_POSITION].values
    ).all()


OPENS_WHOLE = {
    "profile.yaml": lambda p: load_profile(p).fit.synthetic,
    "profile_v2.yaml": lambda p: load_profile(p).arm.inertia_kgm2[1][1] > 0.3,
    "bundle/guards.yaml": lambda p: "hard_push" in load_guards(p, load_profile().arm).by_name,
    "bundle/playbook.yaml": lambda p: load_playbook(p).recovery_m[0] == -0.5,
    "thresholds.yaml": lambda p: load_thresholds(p).trajectory.position_rad == 3e-4,
    "drill.yaml": lambda p: load_drills([str(p)])[0].drill.ends == "held",
    "embodiment.yaml": lambda p: len(read_embodiment(p).components) == 2,
    "columns.yaml": mapped,
    "world.yaml": lambda p: load_world(p).robots["left"].tf_prefix == "alice_",
    "paired.json": lambda p: len(read_recording(p)[Signal.POSITION]) == 31,
    "lerobot/meta/dvidia_adapter.yaml": lambda p: read_recording(p.parents[1], episode=0).synthetic,
    "dataset/meta/dvidia.json": lambda p: read_sidecar(p.parents[1]).episodes[2].synthetic,
    "skill/policy/network.json": lambda p: load_trained(p.parent).architecture.chunk == 8,
    "denied/human_entry-*": lambda p: list_denials(p.parent)[0].guard == "person",
    "denied/verdicts/*": lambda p: list_denials(p.parents[1])[0].verdict()["verdict"] == "right",
}


@pytest.mark.parametrize("name", OPENS_WHOLE)
def test_a_sample_opens_and_a_newer_one_says_to_upgrade(samples, name):
    (path,) = samples.glob(name)
    assert OPENS_WHOLE[name](path)
    make_newer(path)
    with pytest.raises(InputError, match="upgrade dvidia"):
        OPENS_WHOLE[name](path)


@pytest.mark.parametrize(
    "name",
    [
        "report.json",
        "audit.json",
        "check.json",
        "ranking.json",
        "replays.json",
        "bundle/receipts/evidence/sweep-*",
        "bundle/receipts/evidence/drills-*",
    ],
)
def test_a_stored_result_is_evidence_for_a_gate(dvidia, samples, name):
    (path,) = samples.glob(name)
    words = (
        "gate",
        path,
        "--profile",
        "profile.yaml",
        "--previous",
        "bundle/receipts",
        "--out",
        "out",
    )
    assert dvidia(*words)[0] == 1
    assert len(json.loads((samples / "out/gate.json").read_text())["evidence"]) == 1
    make_newer(path)
    assert "upgrade dvidia" in dvidia(*words)[2]


def test_a_stored_bundle_verifies(dvidia, samples):
    words = ("bundle", "verify", "bundle", "--profile", "bundle/twin/cell.yaml")
    assert dvidia(*words)[0] == 0
    make_newer(samples / "bundle/bundle.json")
    assert "upgrade dvidia" in dvidia(*words)[2]


@pytest.mark.parametrize("bundle", ["bundle", "skill"])
def test_a_stored_bundle_runs(dvidia, samples, bundle):
    code, printed, said = dvidia("run", bundle, "--dry-run", "--out", "out")
    assert code == 0, printed + said


def test_a_stored_dataset_is_the_one_that_a_stored_training_resumes_on(dvidia, samples):
    words = ("train", "dataset", "--out", "training", "--steps")
    assert "holds a training with other steps;" in dvidia(*words, 2)[2]
    make_newer(samples / "training/training.json")
    assert "upgrade dvidia" in dvidia(*words, 2)[2]


def test_a_stored_sweep_resumes(dvidia, samples):
    words = ("sweep", "careful", "--profile", "bundle/twin/cell.yaml", "--trials", 2, "--out", ".")
    kept = (samples / "trials/00000.json").stat()
    code, _, said = dvidia(*words)
    assert code == 0, said
    assert (samples / "trials/00000.json").stat().st_mtime_ns == kept.st_mtime_ns
    make_newer(samples / "trials/plan.json")
    assert "upgrade dvidia" in dvidia(*words)[2]


@pytest.mark.parametrize("name", ["log.csv", "run.mcap"])
def test_a_stored_recording_and_profile_give_their_stored_report(name):
    stored = json.loads((SAMPLES / "report.json").read_text())
    data = score(read_recording(SAMPLES / name), load_profile(SAMPLES / "profile.yaml")).data
    assert data["evidence"] == stored["evidence"]
    assert data["pooled"]["current"] == pytest.approx(stored["pooled"]["current"], rel=0.01)
    assert {key for key in keys_of(stored) if "not_measured." not in key} <= {*keys_of(data)}


def test_results_that_only_other_tools_read_keep_their_keys(dvidia, samples):
    now = json.loads(dvidia("inspect", "log.csv", "--profile", "ur5e", "--json")[1])
    assert {*keys_of(json.loads((samples / "inspection.json").read_text()))} <= {*keys_of(now)}
    dvidia("export", "parquet", "log.csv", "--profile", "ur5e", "--out", "now.parquet")
    stored, now = (pq.read_schema(samples / f"{name}.parquet") for name in ("residuals", "now"))
    assert {*stored.names} <= {*now.names}


def test_a_stored_score_is_compared_as_it_was(dvidia, samples):
    assert dvidia("compare", "report.json", "report.json", "--out", "out")[0] == 0
    stored, new = (
        json.loads((samples / n).read_text()) for n in ("comparison.json", "out/report.json")
    )
    assert {*keys_of(stored)} <= {*keys_of(new)}
    assert new["errors"] == stored["errors"]
    make_newer(samples / "report.json")
    assert "upgrade dvidia" in dvidia("compare", "report.json", "report.json", "--out", "out")[2]
