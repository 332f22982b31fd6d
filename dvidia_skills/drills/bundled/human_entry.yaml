schema: dvidia.drill/v1
about: A light curtain reports a person in the middle of the insertion.
mishap: {kind: digital_input, pin: 0, within_m: 0.015}
expect: [approach, contact, person]
ends: held
max_force_n: 60
