"""The audit's receipt: everything that was measured, and the checks on it."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dvidia_core.errors import DvidiaError
from dvidia_core.io.atomic import replacing
from dvidia_sim.checks.audit import numerics, structure, timing
from dvidia_sim.checks.audit.readback import read_back
from dvidia_sim.model.assembly import world_spec
from dvidia_sim.model.menagerie import rigid_assembly
from dvidia_sim.profile.schema import Profile
from dvidia_sim.world import World

SCHEMA, FILE = "dvidia.audit/v1", "receipt.json"
SCOPE = (
    "This shows that the model is built as its profile says, and how far its results depend on "
    "the step. It shows nothing of a physical robot."
)


def take_receipt(
    profiles: Mapping[str, Profile], scene: str | Path | None, backend: str | None
) -> dict[str, Any]:
    """Audit the robots of a world. `backend` is the MUJOCO_GL that can draw here, if any can."""
    world = World(profiles, scene)
    profiles, scene = world.profiles, None if scene is None else str(scene)
    specs = {"reference": rigid_assembly(world.step_s), "twin": world_spec(profiles, scene)}
    receipt: dict[str, Any] = {
        "schema": SCHEMA,
        "scope": SCOPE,
        "taken": datetime.now(UTC).isoformat(timespec="seconds"),
        **_identity(profiles),
        "scene": scene,
        "embodiment": _embodiment(world),
        "assets": structure.assets(),
        "structure": {name: structure.inventory(spec.compile()) for name, spec in specs.items()},
        "probe": {name: structure.probe(spec) for name, spec in specs.items()},
        "read_back": {
            robot.prefix + key: entry
            for robot in world.robots.values()
            for key, entry in read_back(robot).items()
        },
        "numerics": {n: numerics.unloaded_runs(rig, profiles) for n, rig in numerics.RIGS.items()},
        "machine": timing.machine(),
    }
    receipt["timing"], reasons = _timings(profiles, scene, backend)
    for step_s, cause in receipt["numerics"]["twin"]["refused_steps"].items():
        reasons[f"numerics.twin at {step_s} s"] = cause
    if not any(profile.gripper.enabled for profile in profiles.values()):
        reasons["numerics.twin gap"] = "no robot has a 2F-85"
    checks = [{"says": says, "passed": bool(passed)} for says, passed in _checks(receipt)]
    passed = all(check["passed"] for check in checks)
    return {**receipt, "not_measured": reasons, "checks": checks, "passed": passed}


def write_receipt(receipt: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(receipt, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _identity(profiles: Mapping[str, Profile]) -> dict[str, Any]:
    """Name what was audited. Several robots get one hash, which is that of no single profile."""
    hashes = {name: profile.sha256 for name, profile in profiles.items()}
    combined = hashlib.sha256(json.dumps(hashes).encode()).hexdigest()
    return {
        "profile": " + ".join(profile.name for profile in profiles.values()),
        "profile_sha256": combined if len(hashes) > 1 else next(iter(hashes.values())),
        "robots": {
            name: {"profile": profile.name, "profile_sha256": hashes[name]}
            for name, profile in profiles.items()
        },
    }


def _embodiment(world: World) -> dict[str, Any]:
    embodiment = world.embodiment
    return {
        "summary": str(embodiment),
        "joints": embodiment.joint_count,
        "actuators": embodiment.actuator_count,
        "sha256": embodiment.sha256,
        **embodiment.model_dump(mode="json"),
    }


def _timings(
    profiles: Mapping[str, Profile], scene: str | None, backend: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    measures: dict[str, Callable[[], Any]] = {
        "cold_load": lambda: timing.cold_load(profiles, scene),
        "warm_physics": lambda: timing.warm_physics("twin", profiles),
        "reference_physics": lambda: timing.warm_physics("reference", profiles),
        "rendering": lambda: backend and timing.rendering(profiles, scene, backend),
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
    if wrong:
        tally += f" ({', '.join(wrong)})"
    yield f"profile values read back: {tally}", not wrong

    for name, found in receipt["numerics"].items():
        runs = found["runs"]
        valid = sum(run["valid"] for run in runs)
        repeats = [run["identical"] for run in runs if run["repeat"]]
        says = (
            f"{valid} of the {name}'s {len(runs)} unloaded runs are valid, and {sum(repeats)} of "
            f"{len(repeats)} repeats are identical"
        )
        yield says, 0 < valid == len(runs) and all(repeats)
