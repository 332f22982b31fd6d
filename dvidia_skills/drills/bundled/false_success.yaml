schema: dvidia.drill/v1
about: The policy says that it is done with 10 mm to go.
mishap: {kind: false_claim, within_m: 0.01}
expect: [approach, contact, completion]
ends: retreated
max_force_n: 60
