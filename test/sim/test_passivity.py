"""No valid profile lets the unpowered arm gain energy or diverge."""

import mujoco
import numpy as np
from bench import OFF
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.profile.loader import ur_profiles


def decades(low, high):
    return st.floats(np.log10(low), np.log10(high)).map(lambda power: 10.0**power)


def section(**values):
    return st.fixed_dictionaries({"enabled": st.booleans(), **values})


def zones(k, stiffening, t1_nm, damping_s):
    slopes = {f"k{i + 1}_nm_rad": k * stiffening**i for i in range(3)}
    return slopes | {"t1_nm": t1_nm, "t2_nm": 3 * t1_nm, "damping_nms_rad": k * damping_s}


LIGHTEST_UR_MOTOR_KGM2 = 2e-5
ARMS = [name for name in ur_profiles() if "2f85" not in name]
CHANGES = st.fixed_dictionaries(
    {
        "step_s": st.sampled_from([0.0005, 0.001, 0.002]),
        "payload": st.fixed_dictionaries({"mass_kg": st.just(0) | decades(0.01, 20)}),
        "motor": st.fixed_dictionaries({"motor_inertia_kgm2": decades(1e-6, 1e-3)}),
        "stiffness": st.just(OFF)
        | st.builds(
            zones,
            decades(1e3, 1e7),
            st.floats(1, 3),
            decades(0.1, 50),
            st.just(0) | decades(1e-5, 0.01),
        ),
        "hysteresis": section(lost_motion_rad=decades(1e-6, 0.01)),
        "backlash": section(width_rad=decades(1e-6, 0.05), restitution=st.floats(0.01, 1)),
        "friction": section(
            coulomb_nm=decades(1e-3, 50),
            load_share=st.floats(0, 0.5),
            breakaway_ratio=st.floats(1, 10),
            viscous_nm=decades(1e-3, 1e3),
            viscous_exponent=st.floats(0.1, 1),
        ),
        "heat": section(start_c=st.floats(-40, 150)),
        "harness": section(
            spring_nm_rad=decades(1e-3, 10),
            hysteresis_nm=decades(1e-3, 10),
            hysteresis_rad=decades(1e-4, 1),
            stop_margin_rad=st.floats(0, 1.5),
            stop_nm_rad=decades(10, 1e7),
        ),
    }
)


def gear_j(gear, state):
    x = abs(state["engaged_rad"])
    zones = np.diff([gear[f"k{i}_nm_rad"] for i in "123"], axis=0, prepend=0)
    beyond = np.maximum(x - [0 * x, gear["knee1_rad"], gear["knee2_rad"]], 0)
    return 0.5 * np.sum(zones * beyond**2 * ~gear["rigid"])


def drive_j(twin, rotor_rad_s):
    """Energy in rotors, gears and harness, as the step just taken found them."""
    joints, states = twin._joints, twin._states
    total = (
        gear_j(joints["gear"], states["gear"]) + 0.5 * joints["rotor_inertia_kgm2"] @ rotor_rad_s**2
    )
    if twin.profile.harness.enabled:
        total += 0.5 * joints["harness"]["spring_nm_rad"] @ states["harness"]["angle_rad"] ** 2
        total += gear_j(joints["harness"]["stop"], states["harness"]["stop"])
    return total


def links_j(twin, scratch):
    """Velocities are half a step old, so the angles are taken then too."""
    scratch.qpos[:] = twin.data.qpos - 0.5 * twin.profile.step_s * twin.data.qvel
    scratch.qvel[:] = twin.data.qvel
    twin.model.dof_armature[:] = 0  # The kernel sets it anew at every step.
    for stage in (mujoco.mj_fwdPosition, mujoco.mj_energyPos, mujoco.mj_energyVel):
        stage(twin.model, scratch)
    return scratch.energy.copy()


@settings(max_examples=100, phases=[Phase.generate])
@given(st.sampled_from(ARMS), CHANGES, st.integers(0, 99))
def test_an_unpowered_arm_never_gains_energy(name, changes, seed):
    # With a current limit of nothing, the bridge is open and the motor cannot brake either.
    changes["motor"]["max_current_a"] = 1e-12
    changes["servo"] = {"velocity_gain_1_s": 0}
    twin = Twin(load_profile(name, collision=OFF, arm={"range_rad": [[-3, 3]] * 6}, **changes))
    random, h, data = np.random.default_rng(seed), twin.profile.step_s, twin.data
    twin.reset(random.uniform(-1.4, 1.4, 6), random.uniform(-1, 1, 6))
    scratch, nothing, work_j, seen = mujoco.MjData(twin.model), np.zeros((1, 6)), 0.0, []
    for step in range(round(1 / h)):
        links = links_j(twin, scratch) if step % 25 == 0 else None
        before, rotor_rad_s = data.qvel.copy(), twin._states["rotor_rad_s"].copy()
        twin.step(nothing, Mode.CURRENT)
        if links is not None:
            seen.append((drive_j(twin, rotor_rad_s), work_j, *links))
        impulse = h * data.qfrc_applied - twin.model.dof_armature * (data.qvel - before)
        work_j += impulse @ (before + data.qvel) / 2
    stored_j, work_j, potential_j, kinetic_j = np.transpose(seen) - np.array(seen[:1]).T
    scale_j = max(np.ptp(potential_j), np.ptp(stored_j), 1.0)
    # What is ours gives the links no more than it loses itself.
    assert (stored_j + work_j).max() <= 1e-3 * scale_j
    # MuJoCo's first-order step errs too, and by percents on a chain with next to no rotors.
    if twin.profile.motor.motor_inertia_kgm2[0] >= LIGHTEST_UR_MOTOR_KGM2:
        assert (stored_j + potential_j + kinetic_j).max() <= 10 * h * scale_j
