<?xml version="1.0"?>
<!-- An invented arm with a lift and two hinges, and a post in its way. Its fingers are hand.xml. -->
<robot name="lift_arm">
  <link name="world"/>
  <link name="base_link"/>
  <joint name="mount" type="fixed"><parent link="world"/><child link="base_link"/></joint>
  <link name="post">
    <collision><origin xyz="0 0.25 0.5"/><geometry><box size="0.05 0.05 1"/></geometry></collision>
  </link>
  <joint name="post" type="fixed"><parent link="world"/><child link="post"/></joint>

  <link name="carriage">
    <inertial>
      <origin xyz="0 0 0"/><mass value="2"/>
      <inertia ixx="0.0021" iyy="0.0021" izz="0.0021" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0"/><geometry><box size="0.08 0.08 0.08"/></geometry></collision>
  </link>
  <joint name="lift" type="prismatic">
    <parent link="base_link"/><child link="carriage"/><origin xyz="0 0 0.5"/><axis xyz="0 0 1"/>
    <limit lower="-0.3" upper="0.3" effort="300" velocity="0.5"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.2 0 0"/><mass value="1.5"/>
      <inertia ixx="0.00063" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0.2 0 0"/><geometry><box size="0.3 0.05 0.05"/></geometry></collision>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="carriage"/><child link="upper_arm"/><origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="40" velocity="2"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.15 0 0"/><mass value="1"/>
      <inertia ixx="0.00027" iyy="0.0035" izz="0.0035" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0.15 0 0"/><geometry><box size="0.2 0.04 0.04"/></geometry></collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0.35 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="20" velocity="2"/>
  </joint>
  <link name="tool0"/>
  <joint name="flange" type="fixed">
    <parent link="forearm"/><child link="tool0"/><origin xyz="0.26 0 0" rpy="0 1.5707963 0"/>
  </joint>

  <link name="left_finger"/>
  <joint name="left_slide" type="prismatic">
    <parent link="tool0"/><child link="left_finger"/><origin xyz="0 0.04 0.05"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.2"/>
  </joint>
  <link name="right_finger"/>
  <joint name="right_slide" type="prismatic">
    <parent link="tool0"/><child link="right_finger"/><origin xyz="0 -0.04 0.05"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.2"/>
  </joint>

  <ros2_control name="drives" type="system">
    <hardware><plugin>some_maker/Arm</plugin></hardware>
    <joint name="lift">
      <command_interface name="position"/><state_interface name="position"/>
      <command_interface name="velocity"/><state_interface name="velocity"/>
      <command_interface name="effort"/><state_interface name="effort"/>
    </joint>
    <joint name="shoulder">
      <command_interface name="position"/><state_interface name="position"/>
      <command_interface name="velocity"/><state_interface name="velocity"/>
      <command_interface name="effort"/><state_interface name="effort"/>
    </joint>
    <joint name="elbow">
      <command_interface name="position"/><state_interface name="position"/>
      <command_interface name="velocity"/><state_interface name="velocity"/>
      <command_interface name="effort"/><state_interface name="effort"/>
    </joint>
  </ros2_control>
  <ros2_control name="hand" type="system">
    <hardware><plugin>some_maker/Hand</plugin></hardware>
    <joint name="left_slide">
      <command_interface name="position"/>
      <state_interface name="position"/><state_interface name="velocity"/>
    </joint>
    <joint name="right_slide">
      <command_interface name="effort"/>
      <state_interface name="position"/><state_interface name="velocity"/>
    </joint>
  </ros2_control>
  <ros2_control name="touch" type="sensor">
    <hardware><plugin>some_maker/Touch</plugin></hardware>
    <sensor name="left_finger_touch"><state_interface name="force"/></sensor>
  </ros2_control>
</robot>
