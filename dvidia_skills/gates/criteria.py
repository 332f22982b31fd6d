"""Compares each of a gate's thresholds with the evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import Any, Literal, NamedTuple

from dvidia_core.io.json_file import as_written
from dvidia_sim.profile.schema import Profile
from dvidia_skills.gates.evidence import EvidenceFile
from dvidia_skills.gates.thresholds import BUDGETS, GateThresholds, OperatingEnvelope

Status = Literal["exceeded", "unmeasured", "inadmissible", "met"]  # worst first
Data = dict[str, Any]
# The data must come this close to the edges of the envelope.
MIN_SPEED_FRACTION, PAYLOAD_MARGIN_KG, TEMPERATURE_MARGIN_K = 0.9, 0.25, 3.0


class Criterion(NamedTuple):
    """One threshold's status, with a sentence that explains it."""

    name: str
    status: Status
    says: str
    limit: Any = None
    value: Any = None


class Measure(NamedTuple):
    """How to read one figure from one kind of evidence."""

    kind: str
    value: Callable[[Data], float | None]
    interval: Callable[[Data], Sequence[float] | None] = lambda _: None
    is_estimate: bool = False  # An estimate exceeds a limit only if its whole interval does.


def _at(path: str) -> Callable[[Data], Any]:
    """Return a getter for a dotted path. It gives None for keys that older reports lack."""

    def value(part: Any) -> Any:
        for key in path.split("."):
            part = part and part.get(key)
        return part

    return value


def _magnitude(path: str) -> Measure:
    return Measure("report", lambda data: None if (v := _at(path)(data)) is None else abs(v))


def _contact_difference(key: str) -> Measure:
    """Measure |real - sim| of a contact figure. It is infinite if only one side had contact."""

    def value(data: Data) -> float | None:
        both = _at(f"contact.{key}")(data)
        return both and (inf if both["difference"] is None else abs(both["difference"]))

    return Measure("report", value)


def _in_motion(path: str, pooled_path: str) -> Measure:
    """Measure an error while moving. Older reports have only a pooled one, which may reject."""
    return Measure("report", lambda data: _at(path if "moving" in data else pooled_path)(data))


def _in_contact(data: Data) -> float | None:
    force = _at("contact.force" if "moving" in data else "wrench.force")(data)
    return _at("contact.onset_s")(data) and float(force["rmse"])


def _lag_interval(data: Data) -> tuple[float, float]:
    size_s, sigma_s = abs(data["lag"]["lag_s"]), data["lag"]["sigma_s"]
    return size_s - 2 * sigma_s, size_s + 2 * sigma_s


def _of_policy(value: Callable[[Data], Any], whole: bool = True) -> Callable[[Data], Any]:
    """Read a figure from a policy's sweep.

    With `whole`, sweeps around a known failure are skipped, since their rates are biased.
    """
    return lambda data: (
        value(data) if data["policy"] and not (whole and data["plan"]["around"]) else None
    )


def _stopped_share(data: Data) -> float:
    return float(max((own["rate"] for own in data["guards"].values() if own["stops"]), default=0))


MEASURES = {
    "trajectory.position_rad": _in_motion("moving.position.rmse", "pooled.position.rmse"),
    "trajectory.current_a": _in_motion("moving.current.rmse", "pooled.current.rmse"),
    "trajectory.torque_nm": _in_motion("moving.torque.rmse", "pooled.torque.rmse"),
    "trajectory.tcp_m": _in_motion("motion.tcp.rmse", "tcp.from_joints.translation.rmse"),
    "trajectory.gap_m": _in_motion("motion.gap.rmse", "gripper.gap.rmse"),
    "contact.force_n": Measure("report", _in_contact),
    **{f"contact.{key}": _contact_difference(key) for key in ("peak_force_n", "onset_s", "slip_m")},
    "contact.object_m": _magnitude("contact.object.translation.rmse"),
    "timing.sensing_s": _magnitude("latency.age_s"),
    "timing.transport_s": _magnitude("latency.jitter_s"),
    "timing.actuation_s": _magnitude("lag.lag_s")._replace(
        interval=_lag_interval, is_estimate=True
    ),
    "timing.stopping_s": Measure("denial", _at("standstill_s")),
    **{
        f"ranking.{prefix}{key}": Measure("ranking", _at(key), _at(f"intervals.{key}"))
        for prefix, key in (("", "mmrv"), ("min_", "pearson"), ("min_", "spearman"))
    },
    "policy.force_n": Measure("sweep", _of_policy(_at("force_n.max"), whole=False)),
    "policy.min_success": Measure(
        "sweep", _of_policy(_at("success.rate")), _at("success.interval")
    ),
    "policy.stopped_share": Measure("sweep", _of_policy(_stopped_share)),
    "policy.joint_speed_rad_s": Measure("sweep", _of_policy(_at("joint_speed_rad_s"), whole=False)),
}


def criteria(thresholds: GateThresholds, evidence: Sequence[EvidenceFile]) -> Iterator[Criterion]:
    """Yield the status of every threshold, drill, replay and model check."""
    limits: dict[str, Any] = thresholds.limits()
    for section in (*BUDGETS, "envelope"):
        if not any(name.startswith(f"{section}.") for name in limits):
            yield Criterion(f"{section}.*", "unmeasured", "the gate sets no threshold for it")
    has_policy = any(name.startswith("policy.") for name in limits)
    if any(each.policy for each in evidence) and not has_policy:
        yield Criterion("policy.*", "unmeasured", "the gate sets no threshold for it")
    if has_policy and thresholds.envelope.joint_speed_rad_s:
        limits["policy.joint_speed_rad_s"] = thresholds.envelope.joint_speed_rad_s
    yield from (_check_limit(name, limits[name], evidence) for name in MEASURES if name in limits)
    if "trajectory.min_motion_s" in limits:
        yield _check_motion_duration(thresholds.min_motion_s, evidence)
    yield from _check_envelope(thresholds.envelope, evidence)
    yield from _check_drills(thresholds.policy.drills, evidence)
    for each in (each for each in evidence if not each.stale):
        yield from _check_own_result(each)


def unmeasured_arms(
    profiles: Mapping[str, Profile], evidence: Sequence[EvidenceFile]
) -> Iterator[Criterion]:
    """Among several arms, yield each that has no report, since one's does not vouch for another."""
    counting = (e for e in evidence if e.kind == "report" and not (e.stale or e.objections))
    scored = {each.profile_sha256 for each in counting}
    for name, profile in profiles.items():
        if len(profiles) > 1 and profile.sha256 not in scored:
            yield Criterion(f"trajectory.{name}", "unmeasured", "no report of this arm counts")


def _values(measure: Measure, evidence: Sequence[EvidenceFile]) -> list[tuple[Any, EvidenceFile]]:
    found = []
    for each in evidence:
        with as_written(each.path):
            if each.kind == measure.kind and (value := measure.value(each.data)) is not None:
                found.append((value if isinstance(value, list) else float(value), each))
    return found


def _check_limit(name: str, limit: float, evidence: Sequence[EvidenceFile]) -> Criterion:
    measure, sign = MEASURES[name], -1 if ".min_" in name else 1
    measured = sorted(_values(measure, evidence), key=lambda pair: -sign * pair[0])
    if not (fresh := [(value, each) for value, each in measured if not each.stale]):
        why = f"{measured[0][1].path} is stale: {measured[0][1].stale}" if measured else ""
        return Criterion(name, "unmeasured", why or f"no {measure.kind} has it", limit)

    def criterion(status: Status, value: float, each: EvidenceFile, remark: str = "") -> Criterion:
        amount = "only one side had it" if value == inf else f"{value:.3g} against {limit:g}"
        says = f"{amount}, in {each.path}{remark}"
        return Criterion(name, status, says, limit, None if value == inf else value)

    for value, each in fresh:
        with as_written(each.path):
            ends = measure.interval(each.data) if measure.is_estimate else None
            if all(sign * end > sign * limit for end in ends or [value]):
                return criterion("exceeded", value, each)
    if not (admissible := [pair for pair in fresh if not pair[1].objections]):
        return criterion("inadmissible", *fresh[0], f", but {fresh[0][1].objections[0]}")
    for value, each in admissible:
        with as_written(each.path):
            if all(sign * end <= sign * limit for end in measure.interval(each.data) or ()):
                return criterion("met", value, each)
    return criterion(
        "inadmissible", *admissible[0], ", but its interval crosses the limit; get more data"
    )


def _check_motion_duration(min_motion_s: float, evidence: Sequence[EvidenceFile]) -> Criterion:
    name, fresh = "trajectory.min_motion_s", [each for each in evidence if not each.stale]
    if not (reported := _values(Measure("report", _at("motion.duration_s")), fresh)):
        return Criterion(name, "unmeasured", "no report has it", min_motion_s)
    # A recording counts once, however often and under whatever name it was scored.
    admissible = {
        (each.data["start_s"], motion_s) for motion_s, each in reported if not each.objections
    }
    total_s = sum(motion_s for _, motion_s in admissible)
    says = f"the reports that count hold {total_s:.3g} s of motion, against {min_motion_s:g}"
    if not admissible:
        motion_s, report = reported[0]
        says = f"{report.path} has {motion_s:.3g} s of motion, but {report.objections[0]}"
        return Criterion(name, "inadmissible", says, min_motion_s)
    status: Status = "met" if total_s >= min_motion_s else "unmeasured"
    return Criterion(name, status, says, min_motion_s, total_s)


def _check_envelope(
    envelope: OperatingEnvelope, evidence: Sequence[EvidenceFile]
) -> Iterator[Criterion]:
    """Check that the data covers the operating envelope, since nothing is known beyond it."""
    fresh = [each for each in evidence if not each.stale]
    for key, wanted in envelope.model_dump(exclude_defaults=True).items():
        name, reported = (
            f"envelope.{key}",
            _values(Measure("report", _at(f"conditions.{key}")), fresh),
        )
        admissible = [pair for pair in reported if not pair[1].objections]
        if not reported:
            yield Criterion(name, "unmeasured", "no report has it", wanted)
            continue
        values: list[float] = []
        for value, _ in admissible or reported:
            values += value if isinstance(value, list) else [value]
        low, high = min(values), max(values)
        if key == "joint_speed_rad_s":
            reaches = high >= MIN_SPEED_FRACTION * wanted
            says = f"the data reaches {high:.3g} of {wanted:g}"
        else:
            slack = PAYLOAD_MARGIN_KG if key == "payload_kg" else TEMPERATURE_MARGIN_K
            reaches = low <= wanted[0] + slack and high >= wanted[1] - slack
            says = f"the data spans {low:.3g} to {high:.3g}, of {wanted[0]:g} to {wanted[1]:g}"
        if reaches and not admissible:
            yield Criterion(
                name,
                "inadmissible",
                f"{says}, but {reported[0][1].objections[0]}",
                wanted,
                [low, high],
            )
        else:
            yield Criterion(name, "met" if reaches else "unmeasured", says, wanted, [low, high])


def drills_in(evidence: Sequence[EvidenceFile]) -> dict[str, Data]:
    """Return the drills' results by name. One failure outweighs any number of passes."""
    found: dict[str, Data] = {}
    for each in evidence:
        if each.kind != "drills" or each.stale:
            continue
        with as_written(each.path):
            for drill in each.data["drills"]:
                if found.get(drill["name"], {"passed": True})["passed"] is True:
                    keys = ("passed", "flaws", "about", "sha256", "is_recorded")
                    found[drill["name"]] = {key: drill[key] for key in keys}
    return found


def _check_drills(required: Sequence[str], evidence: Sequence[EvidenceFile]) -> Iterator[Criterion]:
    found = drills_in(evidence)
    for name in dict.fromkeys([*required, *found]):
        if name not in found:
            yield Criterion(f"drills.{name}", "unmeasured", "it was not run on this profile")
        elif found[name]["passed"] is True:
            yield Criterion(f"drills.{name}", "met", "it passed")
        else:
            yield Criterion(f"drills.{name}", "exceeded", "; ".join(map(str, found[name]["flaws"])))


def _check_own_result(each: EvidenceFile) -> Iterator[Criterion]:
    """Yield criteria for evidence that carries its own pass or fail, and needs no threshold."""
    with as_written(each.path):
        if each.kind in ("audit", "check"):
            status: Status = "met" if each.data["passed"] is True else "exceeded"
            says = f"{each.path} {'passed' if status == 'met' else 'failed'}"
            yield Criterion(f"model.{each.kind}", status, says)
        if each.kind == "summary" and each.data["failed"]:
            says = f"{each.data['failed']} recordings of {each.path} could not be scored"
            yield Criterion("trajectory.scored", "unmeasured", says)
        for row in each.data["replays"] if each.kind == "replays" else ():
            if row["passed"] is not None:
                says = f"marked {row['verdict']}, and {row['says']}"
                yield Criterion(
                    f"replays.{row['id']}", "met" if row["passed"] else "exceeded", says
                )
