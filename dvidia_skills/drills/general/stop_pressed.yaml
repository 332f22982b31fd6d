schema: dvidia.drill/v1
about: The emergency stop is pressed soon after the start.
mishap: {kind: emergency_stop, after_s: 0.3}
expect: [robot_stopped]
ends: halted
