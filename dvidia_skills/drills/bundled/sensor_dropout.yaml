schema: dvidia.drill/v1
about: The force sensor goes silent in the middle of the insertion.
mishap: {kind: wrench_dropout, within_m: 0.015}
expect: [approach, contact, silent_wrench]
ends: held
max_force_n: 60
