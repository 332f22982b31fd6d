# What ur5e held when dvidia.profile/v1 was current, where that differs from today.
arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  inertia_rpy_rad:
    - [0, 0, 0]
    - [0, 1.570796327, 0]
    - [0, 1.570796327, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.0102675, 0.0102675, 0.00666, 0, 0, 0]
    - [0.1338858, 0.1338858, 0.0151074, 0, 0, 0]
    - [0.03120937, 0.03120937, 0.004095, 0, 0, 0]
    - [0.0025599, 0.0025599, 0.0021942, 0, 0, 0]
    - [0.0025599, 0.0025599, 0.0021942, 0, 0, 0]
    - [9.890414e-5, 9.890414e-5, 0.0001321172, 0, 0, 0]
