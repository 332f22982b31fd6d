# A synthetic robot for the walk-through in docs/releasing.md. It differs from the bundled profile.
extends: ur5e_2f85
payload: {mass_kg: 0.4, com_tool0_m: [0.01, 0, 0.03]}
friction:
  coulomb_nm: [7, 6.5, 7.5, 1.6, 1.4, 1.5]
servo: {delay_s: 0.0009}
