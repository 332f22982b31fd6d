<?xml version="1.0"?>
<!-- A UR10e on a wall, above a table. Its lengths, inertias and limits are the published ones.
     The shapes are plain cylinders, and the tool is made up. -->
<robot name="wall_cell">
  <material name="metal"><color rgba="0.78 0.8 0.82 1"/></material>
  <material name="blue"><color rgba="0.45 0.65 0.82 1"/></material>
  <material name="dark"><color rgba="0.25 0.26 0.28 1"/></material>
  <material name="orange"><color rgba="0.9 0.45 0.1 1"/></material>
  <material name="wood"><color rgba="0.78 0.68 0.55 1"/></material>
  <material name="plaster"><color rgba="0.93 0.92 0.89 1"/></material>

  <link name="world"/>
  <link name="wall">
    <visual><origin xyz="-0.05 0 0.95"/><geometry><box size="0.1 2 1.9"/></geometry><material name="plaster"/></visual>
    <collision><origin xyz="-0.05 0 0.95"/><geometry><box size="0.1 2 1.9"/></geometry></collision>
  </link>
  <joint name="wall_joint" type="fixed">
    <parent link="world"/><child link="wall"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="table">
    <visual><origin xyz="0 0 0.725"/><geometry><box size="0.8 1.1 0.05"/></geometry><material name="wood"/></visual>
    <collision><origin xyz="0 0 0.725"/><geometry><box size="0.8 1.1 0.05"/></geometry></collision>
    <visual><origin xyz="-0.3 0 0.35"/><geometry><box size="0.06 0.9 0.7"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.3 0 0.35"/><geometry><box size="0.06 0.9 0.7"/></geometry></collision>
    <visual><origin xyz="0.3 0 0.35"/><geometry><box size="0.06 0.9 0.7"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.3 0 0.35"/><geometry><box size="0.06 0.9 0.7"/></geometry></collision>
  </link>
  <joint name="table_joint" type="fixed">
    <parent link="world"/><child link="table"/><origin xyz="0.9 0 0" rpy="0 0 0"/>
  </joint>

  <link name="base_link">
    <visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.095" length="0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.095" length="0.1"/></geometry></collision>
  </link>
  <joint name="mount" type="fixed">
    <parent link="wall"/><child link="base_link"/><origin xyz="0 0 1.35" rpy="0 1.5707963 0"/>
  </joint>
  <link name="base"/>
  <joint name="base_joint" type="fixed">
    <parent link="base_link"/><child link="base"/><origin xyz="0 0 0" rpy="0 0 3.1415927"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0.021 -0.027 0" rpy="1.5707963 0 0"/><mass value="7.369"/>
      <inertia ixx="0.03408" iyy="0.03529" izz="0.02156" ixy="2e-05" ixz="-0.00425" iyz="8e-05"/>
    </inertial>
    <visual><origin xyz="0 0 0.005"/><geometry><cylinder radius="0.078" length="0.165"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.005"/><geometry><cylinder radius="0.078" length="0.165"/></geometry></collision>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base"/><child link="shoulder_link"/><origin xyz="0 0 0.1807" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.2831853" upper="6.2831853" effort="330" velocity="2.0944"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="-0.2327 0 0.158" rpy="0 0 0"/><mass value="13.051"/>
      <inertia ixx="0.02814" iyy="0.77068" izz="0.76943" ixy="5e-05" ixz="-0.01561" iyz="2e-05"/>
    </inertial>
    <visual><origin xyz="0 0 0.176"/><geometry><cylinder radius="0.078" length="0.18"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.176"/><geometry><cylinder radius="0.078" length="0.18"/></geometry></collision>
    <visual><origin xyz="-0.30635 0 0.176" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.055" length="0.6127"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.30635 0 0.176" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.055" length="0.6127"/></geometry></collision>
    <visual><origin xyz="-0.6127 0 0.176"/><geometry><cylinder radius="0.062" length="0.15"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="-0.6127 0 0.176"/><geometry><cylinder radius="0.062" length="0.15"/></geometry></collision>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.2831853" upper="6.2831853" effort="330" velocity="2.0944"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <origin xyz="-0.33155 0 0.068" rpy="0 0 0"/><mass value="3.989"/>
      <inertia ixx="0.01014" iyy="0.30928" izz="0.30646" ixy="8e-05" ixz="0.00916" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.036"/><geometry><cylinder radius="0.062" length="0.125"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0.036"/><geometry><cylinder radius="0.062" length="0.125"/></geometry></collision>
    <visual><origin xyz="-0.28578 0 0.039" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.043" length="0.57155"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.28578 0 0.039" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.043" length="0.57155"/></geometry></collision>
    <visual><origin xyz="-0.57155 0 0.055"/><geometry><cylinder radius="0.047" length="0.125"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="-0.57155 0 0.055"/><geometry><cylinder radius="0.047" length="0.125"/></geometry></collision>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/><origin xyz="-0.6127 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.1415927" upper="3.1415927" effort="150" velocity="3.14159"/>
  </joint>
  <link name="wrist_1_link">
    <inertial>
      <origin xyz="0 -0.018 0.007" rpy="1.5707963 0 0"/><mass value="2.1"/>
      <inertia ixx="0.00296" iyy="0.00222" izz="0.00258" ixy="-1e-05" ixz="0" iyz="-0.00024"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.047" length="0.12"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.047" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.028"/><geometry><cylinder radius="0.044" length="0.056"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.028"/><geometry><cylinder radius="0.044" length="0.056"/></geometry></collision>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/><origin xyz="-0.57155 0 0.17415" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.2831853" upper="6.2831853" effort="54" velocity="3.14159"/>
  </joint>
  <link name="wrist_2_link">
    <inertial>
      <origin xyz="0 0.018 -0.007" rpy="-1.5707963 0 0"/><mass value="1.98"/>
      <inertia ixx="0.00296" iyy="0.00222" izz="0.00258" ixy="-1e-05" ixz="0" iyz="-0.00024"/>
    </inertial>
    <visual><origin xyz="0 0.005 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.047" length="0.12"/></geometry><material name="blue"/></visual>
    <collision><origin xyz="0 0.005 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.047" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 -0.029"/><geometry><cylinder radius="0.044" length="0.058"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.029"/><geometry><cylinder radius="0.044" length="0.058"/></geometry></collision>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/><origin xyz="0 -0.11985 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.2831853" upper="6.2831853" effort="54" velocity="3.14159"/>
  </joint>
  <link name="wrist_3_link">
    <inertial>
      <origin xyz="0 0 -0.026" rpy="0 0 0"/><mass value="0.615"/>
      <inertia ixx="0.0004" iyy="0.00041" izz="0.00034" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.025"/><geometry><cylinder radius="0.045" length="0.05"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0 0 -0.025"/><geometry><cylinder radius="0.045" length="0.05"/></geometry></collision>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/><origin xyz="0 0.11655 0" rpy="1.5707963 3.1415927 3.1415927"/>
    <axis xyz="0 0 1"/><limit lower="-6.2831853" upper="6.2831853" effort="54" velocity="3.14159"/>
  </joint>
  <link name="tool0"/>
  <joint name="tool0_joint" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>

  <link name="press_tool">
    <inertial>
      <origin xyz="0 0 0.05" rpy="0 0 0"/><mass value="1.2"/>
      <inertia ixx="0.003" iyy="0.003" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.04" length="0.06"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.04" length="0.06"/></geometry></collision>
    <visual><origin xyz="0 0 0.12"/><geometry><cylinder radius="0.012" length="0.12"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0 0 0.12"/><geometry><cylinder radius="0.012" length="0.12"/></geometry></collision>
    <visual><origin xyz="0 0 0.18"/><geometry><sphere radius="0.02"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0.18"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="press_tool_joint" type="fixed">
    <parent link="tool0"/><child link="press_tool"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
</robot>
