schema: dvidia.world/v1
robots:
  left: {profile: hand_arm.yaml, xyz_m: [-0.8, 0, 0]}
  right: {profile: ur5e_2f85, xyz_m: [0.8, 0, 0], rpy_rad: [0, 0, 3.141592654]}
