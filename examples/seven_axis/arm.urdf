<?xml version="1.0"?>
<!-- A made-up arm with seven joints, which roll and pitch in turn. -->
<robot name="seven_axis">
  <material name="white"><color rgba="0.92 0.92 0.9 1"/></material>
  <material name="orange"><color rgba="0.9 0.45 0.1 1"/></material>
  <material name="dark"><color rgba="0.25 0.26 0.28 1"/></material>

  <link name="base_link">
    <visual><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.1" length="0.14"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.1" length="0.14"/></geometry></collision>
  </link>
  <link name="link_1">
    <inertial>
      <origin xyz="0 0 0.09" rpy="0 0 0"/><mass value="4"/>
      <inertia ixx="0.0154" iyy="0.0154" izz="0.0092" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.068" length="0.18"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.068" length="0.18"/></geometry></collision>
  </link>
  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/><origin xyz="0 0 0.14" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="180" velocity="2"/>
  </joint>
  <link name="link_2">
    <inertial>
      <origin xyz="0 0 0.1" rpy="0 0 0"/><mass value="3.5"/>
      <inertia ixx="0.0148" iyy="0.0148" izz="0.0063" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.06" length="0.2"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.06" length="0.2"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.074" length="0.15"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.074" length="0.15"/></geometry></collision>
  </link>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/><origin xyz="0 0 0.18" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="180" velocity="2"/>
  </joint>
  <link name="link_3">
    <inertial>
      <origin xyz="0 0 0.1" rpy="0 0 0"/><mass value="3"/>
      <inertia ixx="0.0125" iyy="0.0125" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.058" length="0.2"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.058" length="0.2"/></geometry></collision>
  </link>
  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/><origin xyz="0 0 0.2" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="110" velocity="2"/>
  </joint>
  <link name="link_4">
    <inertial>
      <origin xyz="0 0 0.095" rpy="0 0 0"/><mass value="2.5"/>
      <inertia ixx="0.0092" iyy="0.0092" izz="0.0034" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.052" length="0.19"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.052" length="0.19"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.064" length="0.128"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.064" length="0.128"/></geometry></collision>
  </link>
  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/><origin xyz="0 0 0.2" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="110" velocity="2"/>
  </joint>
  <link name="link_5">
    <inertial>
      <origin xyz="0 0 0.09" rpy="0 0 0"/><mass value="1.8"/>
      <inertia ixx="0.0059" iyy="0.0059" izz="0.0021" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.048" length="0.18"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.048" length="0.18"/></geometry></collision>
  </link>
  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/><origin xyz="0 0 0.19" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="40" velocity="3"/>
  </joint>
  <link name="link_6">
    <inertial>
      <origin xyz="0 0 0.045" rpy="0 0 0"/><mass value="1.2"/>
      <inertia ixx="0.0013" iyy="0.0013" izz="0.0011" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.045"/><geometry><cylinder radius="0.042" length="0.09"/></geometry><material name="white"/></visual>
    <collision><origin xyz="0 0 0.045"/><geometry><cylinder radius="0.042" length="0.09"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.054" length="0.106"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.054" length="0.106"/></geometry></collision>
  </link>
  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="link_6"/><origin xyz="0 0 0.18" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="40" velocity="3"/>
  </joint>
  <link name="link_7">
    <inertial>
      <origin xyz="0 0 0.025" rpy="0 0 0"/><mass value="0.4"/>
      <inertia ixx="0.0002" iyy="0.0002" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.036" length="0.05"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.036" length="0.05"/></geometry></collision>
  </link>
  <joint name="joint_7" type="revolute">
    <parent link="link_6"/><child link="link_7"/><origin xyz="0 0 0.09" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="20" velocity="3"/>
  </joint>
  <link name="tool0"/>
  <joint name="tool0_joint" type="fixed">
    <parent link="link_7"/><child link="tool0"/><origin xyz="0 0 0.05" rpy="0 0 0"/>
  </joint>
</robot>
