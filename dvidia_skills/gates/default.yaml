# A starting point. Copy it, and set what your task needs. A limit that is left out is not checked.
schema: dvidia.gate/v1

task: press_fit

# How far the twin may be from the robot while it moves, on held-out physical data.
min_motion_s: 10
trajectory: {position_rad: 3.0e-4, current_a: 0.4, tcp_m: 5.0e-4}
contact: {force_n: 5, peak_force_n: 10, onset_s: 0.05, slip_m: 0.001, object_m: 0.002}
timing: {sensing_s: 0.01, transport_s: 0.005, actuation_s: 0.005, stopping_s: 0.3}
ranking: {mmrv: 0.1, min_pearson: 0.8}

# The data must reach these, and the policy must keep within that speed.
envelope: {joint_speed_rad_s: 1.5}

# What simulation must not find.
policy:
  force_n: 60
  min_success: 0.9
  stopped_share: 0.05
  drills: [emergency_stop, false_success, fixture_offset, high_friction, human_entry,
           operator_handoff, sensor_dropout]
