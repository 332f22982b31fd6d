schema: dvidia.drill/v1
about: The fixture is 12 mm from its place, so the peg lands on its rim.
causes: {fixture_x_m: 0.012}
expect: [approach, contact, hard_push]
ends: retreated
max_force_n: 110
