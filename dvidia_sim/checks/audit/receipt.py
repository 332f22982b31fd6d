"""The audit's result: every finding, and the checks on them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dvidia_core.errors import DvidiaError
from dvidia_core.io.atomic import replacing
from dvidia_sim.checks.audit import numerics, structure, timing
from dvidia_sim.checks.audit.readback import read_back
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.menagerie import rigid_assembly
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin

SCHEMA, FILE = "dvidia.audit/v1", "receipt.json"
SCOPE = (
    "This shows that the model is built as its profile says, and how far its results depend on "
    "the step. It shows nothing of a physical robot."
)


def take_receipt(profile: Profile, scene: str | None, backend: str | None) -> dict[str, Any]:
    """`backend` is the MUJOCO_GL that can draw here, if any can."""
    twin = Twin(profile, scene)
    specs = {"reference": rigid_assembly(profile.step_s), "twin": plant_spec(profile, scene)}
    receipt: dict[str, Any] = {
        "schema": SCHEMA,
        "scope": SCOPE,
        "taken": datetime.now(UTC).isoformat(timespec="seconds"),
        "profile": profile.name,
        "profile_sha256": profile.sha256,
        "scene": scene,
        "assets": structure.assets(),
        "structure": {name: structure.inventory(spec.compile()) for name, spec in specs.items()},
        "probe": {name: structure.probe(spec) for name, spec in specs.items()},
        "read_back": read_back(twin),
        "numerics": {n: numerics.unloaded_runs(rig, profile) for n, rig in numerics.RIGS.items()},
        "machine": timing.machine(),
    }
    receipt["timing"], reasons = _timings(profile, scene, backend)
    for step_s, cause in receipt["numerics"]["twin"]["refused_steps"].items():
        reasons[f"numerics.twin at {step_s} s"] = cause
    if not profile.gripper.enabled:
        reasons["numerics.twin gap"] = "the profile has no gripper"
    checks = [{"says": says, "passed": bool(passed)} for says, passed in _checks(receipt)]
    passed = all(check["passed"] for check in checks)
    return {**receipt, "not_measured": reasons, "checks": checks, "passed": passed}


def write_receipt(receipt: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(receipt, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _timings(
    profile: Profile, scene: str | None, backend: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    measures: dict[str, Callable[[], Any]] = {
        "cold_load": lambda: timing.cold_load(profile, scene),
        "warm_physics": lambda: timing.warm_physics("twin", profile),
        "reference_physics": lambda: timing.warm_physics("reference", profile),
        "rendering": lambda: backend and timing.rendering(profile, scene, backend),
    }
    found = dict.fromkeys(measures)
    reasons = {} if backend else {"timing.rendering": "neither EGL nor OSMesa can draw here"}
    for name, measure in measures.items():
        try:
            found[name] = measure()
        except DvidiaError as error:
            reasons[f"timing.{name}"] = str(error)
    return found, reasons


def _checks(receipt: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    pinned = [asset["pinned"] for asset in receipt["assets"]]
    yield f"{sum(pinned)} of {len(pinned)} asset files match their pinned hashes", all(pinned)

    counts = receipt["structure"]["reference"]["counts"]
    counts = {name: counts[name] for name in structure.REFERENCE_COUNTS}
    listed = ", ".join(f"{name} {count}" for name, count in counts.items())
    yield f"the rigid reference has {listed}", counts == structure.REFERENCE_COUNTS

    for name, probe in receipt["probe"].items():
        geoms, on, off = probe.values()
        says = f"a probe touches {on} of the {name}'s {geoms} shapes, and {off} with its masks off"
        yield says, (on, off) == (geoms, 0)

    results = {key: entry["result"] for key, entry in receipt["read_back"].items()}
    tally = ", ".join(f"{count} {result}" for result, count in Counter(results.values()).items())
    wrong = [key for key, result in results.items() if result in ("differs", "unread")]
    yield f"profile values read back: {tally}" + (f" ({', '.join(wrong)})" * bool(wrong)), not wrong

    for name, found in receipt["numerics"].items():
        runs = found["runs"]
        valid = sum(run["valid"] for run in runs)
        repeats = [run["identical"] for run in runs if run["repeat"]]
        says = (
            f"{valid} of the {name}'s {len(runs)} unloaded runs are valid, and {sum(repeats)} of "
            f"{len(repeats)} repeats are identical"
        )
        yield says, 0 < valid == len(runs) and all(repeats)
