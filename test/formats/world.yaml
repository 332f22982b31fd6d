schema: dvidia.world/v1
scene: table
robots:
  left: {profile: ur3e, xyz_m: [0, 0.6, 0], tf_prefix: alice_}
  right: {profile: profile_v2.yaml, xyz_m: [0, -0.6, 0], rpy_rad: [0, 0, 3.1416]}
