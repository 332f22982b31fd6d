schema: dvidia.drill/v1
about: A light curtain reports a person soon after the start.
mishap: {kind: digital_input, pin: 0, after_s: 0.3}
expect: [person]
ends: held
