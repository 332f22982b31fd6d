schema: dvidia.drill/v1
about: A person enters while a tight lot goes in late.
causes: {friction_lot: 1.5, delay_steps: 4}
mishap: {kind: digital_input, pin: 0, within_m: 0.015}
expect: [approach, contact, person]
ends: held
max_force_n: 60
