schema: dvidia.drill/v1
about: The emergency stop is pressed in the middle of the insertion.
mishap: {kind: emergency_stop, within_m: 0.015}
expect: [approach, contact, robot_stopped]
ends: halted
max_force_n: 60
