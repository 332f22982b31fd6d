schema: dvidia.world/v1
robots:
  left: {profile: ur3e}
  right: {profile: ur3e, xyz_m: [0, 0.33, 0], rpy_rad: [0, 0, 1.5708]}
