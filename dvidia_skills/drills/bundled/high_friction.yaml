schema: dvidia.drill/v1
about: A lot with three times the friction binds on the way in.
causes: {friction_lot: 3}
expect: [approach, contact, hard_push]
ends: retreated
max_force_n: 110
