schema: dvidia.profile/v2
extends: ur5e

gripper:
  enabled: true

tool:
  tcp_xyz_m: [0, 0, 0.1558]  # between the closed fingertips
