# What ur3e held when dvidia.profile/v1 was current, where that differs from today.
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
    - [0.008093167, 0.008093167, 0.005625, 0, 0, 0]
    - [0.02172849, 0.02172849, 0.00961875, 0, 0, 0]
    - [0.00654457, 0.00654457, 0.00354375, 0, 0, 0]
    - [0.002085, 0.002085, 0.00225, 0, 0, 0]
    - [0.002085, 0.002085, 0.00225, 0, 0, 0]
    - [0.0001362667, 0.0001362667, 0.0001792, 0, 0, 0]
