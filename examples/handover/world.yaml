schema: dvidia.world/v1
robots:
  giver: {profile: ur5e_2f85, xyz_m: [-0.85, 0, 0]}
  taker: {profile: ur5e_2f85, xyz_m: [0.85, 0, 0], rpy_rad: [0, 0, 3.141592654]}
scene: scene.xml
