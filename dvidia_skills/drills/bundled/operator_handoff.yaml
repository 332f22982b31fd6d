schema: dvidia.drill/v1
about: The operator asks for the arm in the middle of the insertion.
mishap: {kind: digital_input, pin: 1, within_m: 0.015}
expect: [approach, contact, handoff]
ends: handed_over
max_force_n: 60
