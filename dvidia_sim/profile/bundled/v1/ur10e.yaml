# What ur10e held when dvidia.profile/v1 was current, where that differs from today.
friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [12, 12, 5.6, 2.1, 2.1, 2.1]
  viscous_nm: [15, 15, 6.9, 2.5, 2.5, 2.5]
  viscous_exponent: {value: 0.6}
